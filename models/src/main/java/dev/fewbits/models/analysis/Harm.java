package dev.fewbits.models.analysis;

import dev.fewbits.checkpoints.Progress;
import dev.fewbits.models.LanguageModel;
import dev.fewbits.models.Sensitivity;
import dev.fewbits.models.Tokens;
import dev.fewbits.sqnr.Allocation;
import java.util.Arrays;
import java.util.Map;
import java.util.Set;
import java.util.function.ToDoubleBiFunction;
import java.util.stream.Collectors;

/** What each scheme on each tensor of an {@link Analysis} costs the model, in one unit, so that the costs can be added. */
public final class Harm {
    /** The unit. */
    public enum Measure {
        WEIGHTS("squared error"),
        OUTPUTS("squared output error"),
        SENSITIVITY("estimated KL");

        private final String phrase;

        Measure(String phrase) {
            this.phrase = phrase;
        }

        public String phrase() {
            return phrase;
        }
    }

    private final Analysis analysis;
    private final Measure measure;
    private final ToDoubleBiFunction<Analysis.Row, Integer> cost;

    private Harm(Analysis analysis, Measure measure, ToDoubleBiFunction<Analysis.Row, Integer> cost) {
        this.analysis = analysis;
        this.measure = measure;
        this.cost = cost;
    }

    /** The errors of the layers' outputs if all that {@code quantize} takes have those, and otherwise of the weights. */
    public static Harm ofErrors(Analysis analysis) {
        if (analysis.layers().isEmpty()
                || analysis.chosen().stream().anyMatch(row -> row.outputs().isEmpty())) {
            return new Harm(
                    analysis,
                    Measure.WEIGHTS,
                    (row, scheme) ->
                            Allocation.Option.of(row.measurements().get(scheme)).error());
        }
        return new Harm(
                analysis,
                Measure.OUTPUTS,
                (row, scheme) -> row.output(scheme)
                        .map(output -> Allocation.Option.of(
                                        row.measurements().get(scheme), output.weightsOnly(), output.tokens())
                                .error())
                        .orElse(0.0));
    }

    /** The KL that each would add to the model's predictions for these tokens. */
    public static Harm onPredictions(Analysis analysis, LanguageModel model, Tokens tokens, Progress progress) {
        return onPredictions(
                analysis,
                analysis.chosen().stream().map(Analysis.Row::name).collect(Collectors.toSet()),
                model,
                tokens,
                progress);
    }

    static Harm onPredictions(
            Analysis analysis, Set<String> tensors, LanguageModel model, Tokens tokens, Progress progress) {
        Sensitivity sensitivity = Sensitivity.measure(model, tokens, tensors, analysis.schemes(), progress);
        return new Harm(analysis, Measure.SENSITIVITY, (row, scheme) -> sensitivity.divergence(row.name(), scheme));
    }

    public Analysis analysis() {
        return analysis;
    }

    public Measure measure() {
        return measure;
    }

    public double of(Analysis.Row row, int scheme) {
        return cost.applyAsDouble(row, scheme);
    }

    /** Of all the tensors that {@code quantize} would give a scheme to. */
    public double total(int scheme) {
        Set<String> written =
                analysis.forecasts().get(scheme).map(Forecast::tensors).orElse(Set.of());
        return analysis.rows().stream()
                .filter(row -> written.contains(row.name()))
                .mapToDouble(row -> of(row, scheme))
                .sum();
    }

    /** Each tensor's share of the total, averaged over the schemes. One that {@code quantize} leaves alone has none. */
    public Map<String, Double> shares() {
        double[] totals = analysis.schemeNumbers().mapToDouble(this::total).toArray();
        int[] lossy =
                analysis.schemeNumbers().filter(scheme -> totals[scheme] > 0).toArray();
        return analysis.chosen().stream()
                .collect(Collectors.toMap(
                        Analysis.Row::name,
                        row -> Arrays.stream(lossy)
                                .mapToDouble(scheme -> of(row, scheme) / totals[scheme])
                                .average()
                                .orElse(0)));
    }
}
