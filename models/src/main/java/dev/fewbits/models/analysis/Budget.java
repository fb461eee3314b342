package dev.fewbits.models.analysis;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.CheckpointExporter;
import dev.fewbits.checkpoints.CheckpointQuantizer;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.Progress;
import dev.fewbits.checkpoints.model.Role;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.models.LanguageModel;
import dev.fewbits.models.Plan;
import dev.fewbits.models.TensorSelection;
import dev.fewbits.models.Tokens;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.Allocation;
import dev.fewbits.sqnr.Allocation.Option;
import dev.fewbits.sqnr.Measurement;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The scheme for each tensor that gives the least total error within a number of bits per weight, averaged over them. */
public final class Budget {
    /** The usual candidates for a model that can be run. Servers round scales to the model's type, which keeps bf16 as it is. */
    public static final List<String> SCHEMES = Stream.of(
                    "int3/group=64/asym",
                    "int4/group=64/asym",
                    "int4/group=32",
                    "int4/group=32/asym",
                    "int5/group=64/asym",
                    "int6/group=64/asym",
                    "int7/row/asym",
                    "int8/row")
            .map(scheme -> scheme + "/scale-format=bf16")
            .toList();

    private final Analysis analysis;
    private final double limit;
    private final Harm harm;
    private final Allocation allocation;
    private final Optional<Allocation> bestSingle;
    private final Map<String, Integer> choices = new HashMap<>();
    private final long modelBytes;

    private Budget(Harm harm, double limit, Choices candidates) {
        analysis = harm.analysis();
        this.limit = limit;
        this.harm = harm;
        Map<String, Analysis.Row> rows =
                analysis.rows().stream().collect(Collectors.toMap(Analysis.Row::name, row -> row));
        List<List<Option>> options = candidates.options(analysis.schemes().size(), (entry, scheme) -> {
            Analysis.Row row = Objects.requireNonNull(rows.get(entry.name()));
            return new Option(Option.of(row.measurements().get(scheme)).bits(), harm.of(row, scheme));
        });
        for (int unit = 0; unit < options.size(); unit++) {
            if (options.get(unit).stream().noneMatch(one -> Double.isFinite(one.error()))) {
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
        modelBytes = analysis.exporter()
                .map(layout ->
                        layout.plan(analysis.checkpoint(), plan().schemes()).bytes())
                .orElseGet(() -> CheckpointQuantizer.bytes(analysis.checkpoint(), schemes(analysis::schemeOf)));
    }

    /**
     * Plans the tensors that {@code quantize} takes, by the errors of their outputs if all have those, and otherwise by
     * the errors of their weights.
     *
     * @throws BadInputException if the budget cannot be met, or the layout's loader would not take the plan
     */
    public static Budget byError(Analysis analysis, double bitsPerWeight) {
        List<Entry> entries =
                analysis.chosen().stream().map(Analysis.Row::entry).toList();
        return new Budget(
                Harm.ofErrors(analysis),
                bitsPerWeight,
                Choices.of(analysis.checkpoint(), entries, analysis.schemes(), analysis.exporter(), false));
    }

    /**
     * Plans them, and the embeddings and the head too, by what each choice does to the model's predictions for these tokens.
     *
     * @throws BadInputException as {@link #byError} does
     */
    public static Budget bySensitivity(
            Analysis analysis, double bitsPerWeight, LanguageModel model, Tokens tokens, Progress progress) {
        List<Entry> entries = analysis.rows().stream()
                .map(Analysis.Row::entry)
                .filter(entry -> analysis.selection().isChosen(entry)
                        || Set.of(Role.EMBEDDING, Role.HEAD)
                                .contains(analysis.checkpoint()
                                        .model()
                                        .of(entry.name())
                                        .role()))
                .toList();
        Choices candidates = Choices.of(analysis.checkpoint(), entries, analysis.schemes(), analysis.exporter(), true);
        candidates.requireReachable(bitsPerWeight, analysis.selection(), analysis.schemes());
        return new Budget(
                Harm.onPredictions(analysis, candidates.names(), model, tokens, progress), bitsPerWeight, candidates);
    }

    /** Refuses, from the shapes alone and so before the work, a budget that {@link #byError} cannot meet. */
    static void requireReachable(
            double bitsPerWeight,
            Checkpoint source,
            TensorSelection selection,
            List<Scheme> schemes,
            Optional<CheckpointExporter> exporter) {
        Choices.of(source, selection.chosen(), schemes, exporter, false)
                .requireReachable(bitsPerWeight, selection, schemes);
    }

    public Analysis analysis() {
        return analysis;
    }

    public double limit() {
        return limit;
    }

    public Harm harm() {
        return harm;
    }

    /** Each planned tensor's share of the {@link #error}. */
    public Map<String, Double> shares() {
        return planned().stream()
                .collect(Collectors.toMap(
                        Analysis.Row::name, row -> error() == 0 ? 0 : harm.of(row, schemeOf(row)) / error()));
    }

    public double bitsPerWeight() {
        return allocation.bitsPerWeight();
    }

    /** The total, in the unit of {@link #harm}. */
    public double error() {
        return allocation.error();
    }

    /** The best that one scheme for all tensors does within the budget. Each of its choices is that scheme's number. */
    public Optional<Allocation> bestSingle() {
        return bestSingle;
    }

    /** Of the whole model's tensors, once the plan is applied. */
    public long modelBytes() {
        return modelBytes;
    }

    public List<Analysis.Row> planned() {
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
    public Optional<String> choice(Analysis.Row row) {
        return Optional.ofNullable(choices.get(row.name())).map(analysis.names()::get);
    }

    /** The planned tensors together, each under its choice. */
    public Measurement overall() {
        return planned().stream()
                .map(row -> row.measurements().get(schemeOf(row)))
                .reduce(Measurement::merge)
                .orElseThrow();
    }

    public Plan plan() {
        return new Plan(
                "within " + limit + " bits",
                schemes((_, scheme) -> analysis.schemes().get(scheme)),
                Optional.of(planned().stream()
                        .filter(row -> analysis.selection().isTransposed(row.entry()))
                        .map(Analysis.Row::name)
                        .collect(Collectors.toSet())));
    }
}
