package dev.fewbits.cli.pages;

import dev.fewbits.cli.terminal.EvaluationText;
import dev.fewbits.cli.terminal.Json;
import dev.fewbits.cli.terminal.Numbers;
import dev.fewbits.models.Evaluation;
import java.io.IOException;
import java.io.Writer;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The page that {@code evaluate --html} writes. */
public record EvaluationPage(EvaluationText text) {
    public void write(Writer out) throws IOException {
        List<Evaluation.Result> results = text.evaluation().results();
        Templates.fill(
                "evaluate.html",
                Json.object(
                        "command", "evaluate",
                        "title", text.evaluation().source(),
                        "introduction", text.introduction(),
                        "summary", Templates.table(text.summary()),
                        "divergences", divergences(results).values("KL against bits per weight"),
                        "layers", layers(results).values("SQNR of the hidden state after each layer"),
                        "legend",
                                IntStream.range(0, results.size())
                                        .mapToObj(i -> Map.of(
                                                "style",
                                                Plot.colour(i),
                                                "name",
                                                results.get(i).name()))
                                        .toList()),
                out);
    }

    private static Plot divergences(List<Evaluation.Result> results) {
        Plot.Axis powers =
                Plot.Axis.around("KL, nats", results.stream().mapToDouble(result -> Math.log10(result.kl())));
        Plot plot = new Plot(
                600,
                270,
                Plot.Axis.around(
                        "bits per weight, with scales", results.stream().mapToDouble(Evaluation.Result::bitsPerWeight)),
                Plot.Axis.ofPowers(powers.title(), Math.floor(powers.low()), Math.ceil(powers.high()), 1));
        for (int i = 0; i < results.size(); i++) {
            Evaluation.Result result = results.get(i);
            double power = Math.log10(result.kl());
            if (Double.isFinite(power)) {
                plot.dot(
                        Plot.colour(i) + " leading",
                        result.bitsPerWeight(),
                        power,
                        5,
                        result.name() + ": KL " + Numbers.brief(result.kl()));
                plot.label(Plot.colour(i), result.bitsPerWeight(), power, result.name());
            }
        }
        return plot;
    }

    private static Plot layers(List<Evaluation.Result> results) {
        int layers = results.getFirst().layerSqnrDb().size();
        Plot plot = new Plot(
                600,
                270,
                new Plot.Axis("layer", -0.5, layers - 0.5, Math.ceilDiv(layers, 12), Templates::position),
                Plot.Axis.around(
                        "SQNR of the hidden state, dB",
                        results.stream()
                                .flatMap(result -> result.layerSqnrDb().stream())
                                .mapToDouble(db -> db)));
        for (int i = 0; i < results.size(); i++) {
            List<Double> db = results.get(i).layerSqnrDb();
            String path = IntStream.range(0, layers)
                    .filter(layer -> Double.isFinite(db.get(layer)))
                    .mapToObj(layer -> plot.at(layer, db.get(layer)))
                    .collect(Collectors.joining(" "));
            plot.lines.add(new Plot.Line(
                    "series " + Plot.colour(i),
                    path.isEmpty() ? "" : "M" + path,
                    results.get(i).name()));
        }
        return plot;
    }
}
