package dev.fewbits.cli.terminal;

import dev.fewbits.models.Evaluation;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An {@link Evaluation} as tables and as JSON. */
public record EvaluationText(Evaluation evaluation) {
    private static final int LAYERS_SHOWN = 6;

    public String introduction() {
        return "Ran " + evaluation.source() + " on " + Numbers.count(evaluation.tokens(), "token") + " in "
                + Numbers.count(evaluation.sequences(), "sequence") + ". Its perplexity is "
                + Numbers.fixed(evaluation.perplexity()) + ".";
    }

    public Table summary() {
        Table table = new Table("scheme", ">bits", ">perplexity", ">KL", ">±", ">same top token", ">logit SQNR dB");
        evaluation
                .results()
                .forEach(result -> table.row(
                        result.name(),
                        Numbers.fixed(result.bitsPerWeight()),
                        Numbers.fixed(result.perplexity()),
                        Numbers.brief(result.kl()),
                        String.format(Locale.ROOT, "%.2g", result.klError()),
                        Numbers.percent(result.top1()),
                        Numbers.fixed(result.logitSqnrDb())));
        return table;
    }

    /** A few layers, evenly spread, and the one that loses most. */
    private Table layers() {
        int count = evaluation.results().getFirst().layerSqnrDb().size();
        int[] shown = IntStream.range(0, LAYERS_SHOWN)
                .map(i -> i * (count - 1) / (LAYERS_SHOWN - 1))
                .distinct()
                .toArray();
        Table table = new Table(Stream.of(
                        Stream.of("scheme"),
                        Arrays.stream(shown).mapToObj(layer -> ">" + layer),
                        Stream.of(">falls most in"))
                .flatMap(Function.identity())
                .toArray(String[]::new));
        for (Evaluation.Result result : evaluation.results()) {
            List<Double> db = result.layerSqnrDb();
            List<Object> cells = new ArrayList<>(List.of(result.name()));
            Arrays.stream(shown).forEach(layer -> cells.add(Numbers.fixed(db.get(layer))));
            cells.add(IntStream.range(1, count)
                    .filter(layer -> db.get(layer) < db.get(layer - 1))
                    .boxed()
                    .max(Comparator.comparingDouble(layer -> db.get(layer - 1) - db.get(layer)))
                    .map(String::valueOf)
                    .orElse("-"));
            table.row(cells.toArray());
        }
        return table;
    }

    public void print(Report report) {
        report.line(introduction());
        report.line("");
        report.table(summary());
        AnalysisText.section(report, "SQNR of the hidden state in dB, after layer:", layers());
    }

    public Map<String, @Nullable Object> json() {
        return Json.object(
                "source", evaluation.source(),
                "tokens", evaluation.tokens(),
                "sequences", evaluation.sequences(),
                "baseline", Json.object("perplexity", evaluation.perplexity()),
                "results",
                        evaluation.results().stream()
                                .map(result -> Json.object(
                                        "scheme", result.name(),
                                        "bits_per_weight", result.bitsPerWeight(),
                                        "model_bits_per_weight", result.modelBitsPerWeight(),
                                        "perplexity", result.perplexity(),
                                        "kl", result.kl(),
                                        "kl_error", result.klError(),
                                        "top1", result.top1(),
                                        "logit_sqnr_db", result.logitSqnrDb(),
                                        "layer_sqnr_db", result.layerSqnrDb())));
    }
}
