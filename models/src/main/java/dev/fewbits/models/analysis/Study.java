package dev.fewbits.models.analysis;

import dev.fewbits.backend.Backend;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.CheckpointExporter;
import dev.fewbits.checkpoints.Progress;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.models.LanguageModel;
import dev.fewbits.models.Skipped;
import dev.fewbits.models.TensorSelection;
import dev.fewbits.models.Tokens;
import dev.fewbits.quant.Scheme;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * All that {@code analyze} does: it measures the schemes, weighs their harm, and plans a budget. Each setting changes
 * this study and returns it.
 *
 * {@snippet :
 * Study.Result result = new Study(source, TensorFilter.USUAL.select(source)).budget(4.5).run(Backends.java(), 2, Progress.NONE, IO::println);
 * }
 */
public final class Study {
    /** What a study found. There is a budget if one was asked for. */
    public record Result(Analysis analysis, Harm harm, Optional<Budget> budget) {}

    private record Trial(LanguageModel model, Tokens tokens) {}

    private static final String BY_WEIGHTS = "the plan goes by the errors of the weights alone: ";

    private final Checkpoint source;
    private final TensorSelection selection;
    private @Nullable List<String> names;
    private Optional<CheckpointExporter> exporter = Optional.empty();
    private @Nullable Checkpoint captured;
    private @Nullable Function<LanguageModel, Tokens> calibration;
    private Function<Scheme, Optional<Scheme>> activationScheme = Optional::of;
    private @Nullable Double bitsPerWeight;
    private boolean predicts;
    private boolean estimatesKl;

    public Study(Checkpoint source, TensorSelection selection) {
        this.source = source;
        this.selection = selection;
    }

    /** A thousand tokens from all over the built-in text: few enough for work that repeats with each scheme. */
    public static Tokens builtInTokens(LanguageModel model) {
        return model.tokenize(Tokens.BuiltIn.CALIBRATION.text(), Math.min(128, model.usualContext()))
                .spread(8);
    }

    /** In place of {@link Analyzer#USUAL_SCHEMES}, or of {@link Budget#SCHEMES} where a budget runs the model. */
    public Study schemes(List<String> schemes) {
        names = List.copyOf(schemes);
        return this;
    }

    /** Forecasts and budgets are for this layout. */
    public Study layout(CheckpointExporter layout) {
        exporter = Optional.of(layout);
        return this;
    }

    /** Measures the layers' outputs on the inputs that this file holds under their names. */
    public Study activations(Checkpoint inputs) {
        captured = inputs;
        return this;
    }

    /** Runs the model on these tokens: for the budget if there is one, and otherwise to measure the layers' outputs. */
    public Study calibration(Function<LanguageModel, Tokens> tokens) {
        calibration = tokens;
        return this;
    }

    /** How a layer's inputs are quantized, given the scheme of its weights. Unless told, in the same way. */
    public Study activationScheme(Function<Scheme, Optional<Scheme>> rule) {
        activationScheme = rule;
        return this;
    }

    /** Plans within so many bits per weight. Without {@link #activations}, it runs the model if it can. */
    public Study budget(double bits) {
        bitsPerWeight = bits;
        return this;
    }

    /** Also gives the SQNR that each tensor's distribution predicts. */
    public Study predictSqnr() {
        predicts = true;
        return this;
    }

    /** Under {@link #calibration}, gives the harm as KL even without a budget. That takes longer. */
    public Study estimateKl() {
        estimatesKl = true;
        return this;
    }

    /**
     * Measures, weighs and plans. The checkpoints must still be open.
     *
     * @param threads for the part of a model's work that is not the backend's
     * @param warnings hears of inputs that were left out, and why a plan goes by the weights alone
     */
    public Result run(Backend backend, int threads, Progress progress, Consumer<String> warnings) {
        Optional<LanguageModel> model = model(backend, threads, warnings);
        Analyzer analyzer = analyzer(model.isPresent(), backend);
        if (bitsPerWeight != null && model.isEmpty() && !selection.measured().isEmpty()) {
            Budget.requireReachable(bitsPerWeight, source, selection, analyzer.schemes(), exporter);
        }
        Optional<Trial> trial = model.map(runnable ->
                new Trial(runnable, calibration == null ? builtInTokens(runnable) : calibration.apply(runnable)));
        LayerOutputs outputs = new LayerOutputs(selection, analyzer.schemes(), activationScheme, backend);
        if (captured != null && !selection.measured().isEmpty()) {
            Skipped.summarize(outputs.measure(captured, source))
                    .forEach(line -> warnings.accept("of the activations, left out " + line));
        } else if (bitsPerWeight == null) {
            trial.ifPresent(run -> outputs.measure(run.model, run.tokens, progress));
        }
        Analysis analysis = analyzer.with(outputs).run(source, selection, progress);
        if (bitsPerWeight != null) {
            Budget budget = plan(analysis, bitsPerWeight, trial, progress, warnings);
            return new Result(analysis, budget.harm(), Optional.of(budget));
        }
        Harm harm = trial.filter(_ -> estimatesKl)
                .map(run -> Harm.onPredictions(analysis, run.model, run.tokens, progress))
                .orElseGet(() -> Harm.ofErrors(analysis));
        return new Result(analysis, harm, Optional.empty());
    }

    /** The model, if it is to be run. A budget runs it unasked, and says so if it cannot. */
    private Optional<LanguageModel> model(Backend backend, int threads, Consumer<String> warnings) {
        if (calibration != null) {
            if (captured != null) {
                throw new BadInputException("give either --activations or --calibration");
            }
            return Optional.of(LanguageModel.of(source, backend, threads));
        }
        if (bitsPerWeight == null || captured != null || source.model().type().isEmpty() || source.isNarrowed()) {
            return Optional.empty();
        }
        try {
            LanguageModel model = LanguageModel.of(source, backend, threads);
            model.requireTokenizer();
            return Optional.of(model);
        } catch (BadInputException e) {
            warnings.accept(BY_WEIGHTS + e.getMessage());
            return Optional.empty();
        }
    }

    private Analyzer analyzer(boolean runsModel, Backend backend) {
        boolean plansIntegers = runsModel
                && bitsPerWeight != null
                && exporter.map(layout -> layout.holds(Scheme.parse(Budget.SCHEMES.getFirst())))
                        .orElse(true);
        List<String> usual = plansIntegers ? Budget.SCHEMES : Analyzer.USUAL_SCHEMES;
        Analyzer analyzer = Analyzer.of(names == null ? usual : names, backend);
        analyzer = exporter.map(analyzer::with).orElse(analyzer);
        return predicts ? analyzer.withPredictions() : analyzer;
    }

    private Budget plan(
            Analysis analysis, double bits, Optional<Trial> trial, Progress progress, Consumer<String> warnings) {
        Budget budget = trial.map(run -> Budget.bySensitivity(analysis, bits, run.model, run.tokens, progress))
                .orElseGet(() -> Budget.byError(analysis, bits));
        budget.planned().stream()
                .filter(row -> captured != null && row.outputs().isEmpty())
                .findFirst()
                .ifPresent(row -> warnings.accept(BY_WEIGHTS + "'" + row.name()
                        + "' has no activations, and errors of two kinds cannot be added"));
        return budget;
    }
}
