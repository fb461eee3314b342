package dev.fewbits.cli;

import dev.fewbits.checkpoints.CheckpointExporter;
import dev.fewbits.checkpoints.CheckpointQuantizer;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.Allocation;
import dev.fewbits.sqnr.Allocation.Option;
import dev.fewbits.sqnr.Measurement;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The scheme for each tensor that gives the least total error within a number of bits per weight, averaged over them. */
final class Budget {
    private final Analysis analysis;
    private final double limit;
    private final Allocation allocation;
    private final Optional<Allocation> bestSingle;
    private final Map<String, Integer> choices = new HashMap<>();
    private final long modelBytes;

    /** @throws BadInputException if the budget cannot be met, or the layout's loader would not take the plan */
    Budget(Analysis analysis, double limit, Optional<CheckpointExporter> exporter) {
        this.analysis = analysis;
        this.limit = limit;
        Map<String, Analysis.Row> rows =
                analysis.rows().stream().collect(Collectors.toMap(Analysis.Row::name, row -> row));
        List<Entry> chosen = analysis.selection().chosen().stream()
                .filter(entry -> rows.containsKey(entry.name()))
                .toList();
        Candidates candidates = Candidates.of(analysis.checkpoint(), chosen, analysis.schemes(), exporter);
        List<List<Option>> options = candidates.options(
                analysis.schemes().size(),
                (entry, scheme) -> option(Objects.requireNonNull(rows.get(entry.name())), scheme));
        for (int unit = 0; unit < options.size(); unit++) {
            if (options.get(unit).stream().noneMatch(option -> Double.isFinite(option.error()))) {
                throw new BadInputException("every scheme turns a value of '"
                        + candidates.units().get(unit).members().getFirst().name()
                        + "' into NaN or infinity: add a scheme that does not, or leave the tensor out with --exclude");
            }
        }
        allocation = Allocation.within(limit, options, candidates.weights());
        bestSingle = Allocation.uniformWithin(limit, options, candidates.weights());
        for (int unit = 0; unit < options.size(); unit++) {
            int scheme = allocation.choices().get(unit);
            candidates.units().get(unit).members().forEach(entry -> choices.put(entry.name(), scheme));
        }
        modelBytes = exporter.isPresent()
                ? exporter.get()
                        .plan(
                                analysis.checkpoint(),
                                schemes((_, scheme) -> analysis.schemes().get(scheme)))
                        .bytes()
                : CheckpointQuantizer.bytes(analysis.checkpoint(), schemes(analysis::schemeOf));
    }

    /** Refuses, from the shapes alone and so before the work, a budget that cannot be met. */
    static void requireReachable(double limit, Selection selection, List<Scheme> schemes, Candidates candidates) {
        List<Scheme> turned = schemes.stream().map(Scheme::transposed).toList();
        List<List<Option>> sizes = candidates.options(schemes.size(), (entry, scheme) -> {
            double bits = (selection.isTransposed(entry) ? turned : schemes)
                    .get(scheme)
                    .bitsPerWeight(selection.axis(entry).matrixShape(entry.shape()));
            return new Option(Math.round(bits * (double) entry.size()), 0);
        });
        Allocation.within(limit, sizes, candidates.weights());
    }

    private static Option option(Analysis.Row row, int scheme) {
        Measurement weights = row.measurements().get(scheme);
        return row.output(scheme)
                .map(output -> Option.of(weights, output.weightsOnly(), output.tokens()))
                .orElseGet(() -> Option.of(weights));
    }

    private List<Analysis.Row> planned() {
        return analysis.rows().stream()
                .filter(row -> choices.containsKey(row.name()))
                .toList();
    }

    private int schemeOf(Analysis.Row planned) {
        return Objects.requireNonNull(choices.get(planned.name()));
    }

    private Map<String, Scheme> schemes(BiFunction<Analysis.Row, Integer, Scheme> form) {
        return planned().stream().collect(Collectors.toMap(Analysis.Row::name, row -> form.apply(row, schemeOf(row))));
    }

    /** The name of the scheme chosen for a row, if it is planned. */
    Optional<String> choice(Analysis.Row row) {
        return Optional.ofNullable(choices.get(row.name())).map(analysis.names()::get);
    }

    /** The planned tensors together, each under its choice. */
    Measurement overall() {
        return planned().stream()
                .map(row -> row.measurements().get(schemeOf(row)))
                .reduce(Measurement::merge)
                .orElseThrow();
    }

    /** What the plan achieves. */
    String describe() {
        String error = analysis.layers().isEmpty() ? "squared error" : "squared output error";
        return "Within " + Numbers.exact(limit) + " bits per weight, the plan takes "
                + Numbers.fixed(allocation.bitsPerWeight()) + " and gives the weights "
                + Numbers.fixed(overall().errors().sqnrDb()) + " dB. The whole model becomes "
                + Numbers.bytes(modelBytes) + ". "
                + bestSingle
                        .map(single -> "The plan's " + error + " is "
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
            long[] sizes = planned().stream()
                    .filter(row -> schemeOf(row) == scheme)
                    .mapToLong(row -> row.entry().size())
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
        planned().forEach(row -> tensors.put(row.name(), choice(row).orElseThrow()));
        return Json.object(
                "version",
                Plan.VERSION,
                "budget",
                limit,
                "bits_per_weight",
                allocation.bitsPerWeight(),
                "sqnr_db",
                overall().errors().sqnrDb(),
                "model_bytes",
                modelBytes,
                "total_error",
                allocation.error(),
                "best_single",
                bestSingle.map(single -> Json.object(
                        "scheme", nameOf(single),
                        "bits_per_weight", single.bitsPerWeight(),
                        "total_error", single.error())),
                "tensors",
                tensors,
                "transposed",
                planned().stream()
                        .filter(row -> analysis.selection().isTransposed(row.entry()))
                        .map(Analysis.Row::name));
    }
}
