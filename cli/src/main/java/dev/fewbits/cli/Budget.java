package dev.fewbits.cli;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.Allocation;
import dev.fewbits.sqnr.Allocation.Option;
import dev.fewbits.sqnr.Measurement;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The scheme for each tensor of an analysis that gives the least total error within a number of bits per weight. */
final class Budget {
    private final Analysis analysis;
    private final double limit;
    private final Allocation allocation;
    private final Optional<Allocation> bestSingle;

    Budget(Analysis analysis, double limit) {
        this.analysis = analysis;
        this.limit = limit;
        List<List<Option>> options = analysis.rows().stream().map(this::options).toList();
        long weights = analysis.overall(0).errors().count();
        allocation = Allocation.within(limit, options, weights);
        bestSingle = Allocation.uniformWithin(limit, options, weights);
    }

    /** Refuses, from the shapes alone and so before the work, a budget that cannot be met. */
    static void requireReachable(double limit, Selection selection, List<Scheme> schemes) {
        List<Scheme> turned = schemes.stream().map(Scheme::transposed).toList();
        List<List<Option>> smallest = selection.chosen().stream()
                .map(entry -> (selection.isTransposed(entry) ? turned : schemes)
                        .stream()
                                .mapToLong(scheme ->
                                        Math.round(scheme.bitsPerWeight(entry.shape()) * (double) entry.size()))
                                .min()
                                .orElseThrow())
                .map(bits -> List.of(new Option(bits, 0)))
                .toList();
        Allocation.within(limit, smallest, selection.weights());
    }

    private List<Option> options(Analysis.Row row) {
        List<Option> options = analysis.schemeNumbers()
                .mapToObj(scheme -> {
                    Measurement weights = row.measurements().get(scheme);
                    return row.output(scheme)
                            .map(output -> Option.of(weights, output.weightsOnly(), output.tokens()))
                            .orElseGet(() -> Option.of(weights));
                })
                .toList();
        if (options.stream().noneMatch(option -> Double.isFinite(option.error()))) {
            throw new BadInputException("every scheme turns a value of '" + row.name()
                    + "' into NaN or infinity: add a scheme that does not, or leave the tensor out with --exclude");
        }
        return options;
    }

    /** The name of the scheme chosen for a row. */
    String choice(int row) {
        return analysis.names().get(allocation.choices().get(row));
    }

    /** All tensors together, each under its choice. */
    Measurement overall() {
        return IntStream.range(0, analysis.rows().size())
                .mapToObj(row -> analysis.rows()
                        .get(row)
                        .measurements()
                        .get(allocation.choices().get(row)))
                .reduce(Measurement::merge)
                .orElseThrow();
    }

    /** What the plan achieves, in two sentences. */
    String describe() {
        String error = analysis.layers().isEmpty() ? "squared error" : "squared output error";
        return "Within " + Numbers.exact(limit) + " bits per weight, the plan takes "
                + Numbers.fixed(allocation.bitsPerWeight()) + " and gives the weights "
                + Numbers.fixed(overall().errors().sqnrDb()) + " dB. "
                + bestSingle
                        .map(single -> "Its " + error + " is "
                                + Numbers.percent(single.error() == 0 ? 1 : allocation.error() / single.error())
                                + " of that of " + nameOf(single) + ", the best single scheme that fits.")
                        .orElse("No single scheme fits.");
    }

    private String nameOf(Allocation uniform) {
        return analysis.names().get(uniform.choices().getFirst());
    }

    /** How much each scheme is used. */
    Table uses() {
        Table table = new Table("scheme", ">tensors", ">weights");
        analysis.schemeNumbers().forEach(scheme -> {
            long[] sizes = IntStream.range(0, analysis.rows().size())
                    .filter(row -> allocation.choices().get(row) == scheme)
                    .mapToLong(row -> analysis.rows().get(row).entry().size())
                    .toArray();
            if (sizes.length > 0) {
                table.row(
                        analysis.names().get(scheme),
                        Numbers.grouped(sizes.length),
                        Numbers.grouped(Arrays.stream(sizes).sum()));
            }
        });
        return table;
    }

    /** What {@link Plan} reads, and the figures. */
    Map<String, @Nullable Object> json() {
        Map<String, String> tensors = new LinkedHashMap<>();
        for (int row = 0; row < analysis.rows().size(); row++) {
            tensors.put(analysis.rows().get(row).name(), choice(row));
        }
        return Json.object(
                "version", Plan.VERSION,
                "budget", limit,
                "bits_per_weight", allocation.bitsPerWeight(),
                "sqnr_db", overall().errors().sqnrDb(),
                "total_error", allocation.error(),
                "best_single",
                        bestSingle.map(single -> Json.object(
                                "scheme", nameOf(single),
                                "bits_per_weight", single.bitsPerWeight(),
                                "total_error", single.error())),
                "tensors", tensors,
                "transposed",
                        analysis.rows().stream()
                                .filter(row -> analysis.selection().isTransposed(row.entry()))
                                .map(Analysis.Row::name));
    }
}
