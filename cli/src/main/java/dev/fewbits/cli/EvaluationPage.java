package dev.fewbits.cli;

import dev.fewbits.models.Evaluation;
import java.io.IOException;
import java.io.Writer;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The page that {@code evaluate --html} writes: one file that loads nothing. */
final class EvaluationPage {
    private final EvaluationText text;
    private final List<Evaluation.Result> results;
    private final Markup page = new Markup();

    EvaluationPage(EvaluationText text) {
        this.text = text;
        results = text.evaluation().results();
    }

    void write(Writer out) throws IOException {
        page.verbatim("<!DOCTYPE html>\n")
                .open("html", "lang", "en")
                .open("head")
                .lone("meta", "charset", "utf-8");
        page.lone(
                "meta",
                "http-equiv",
                "Content-Security-Policy",
                "content",
                "default-src 'none'; style-src 'unsafe-inline'");
        page.lone("meta", "name", "generator", "content", "fewbits evaluate");
        page.element("title", "fewbits: " + text.evaluation().source());
        page.open("style").verbatim(ReportPage.resource("report.css")).close().close();
        page.open("body").element("h1", text.evaluation().source()).element("p", text.introduction(), "class", "note");
        text.summary().draw(page);
        page.open("div", "class", "pair").open("section").element("h2", "KL against bits");
        drawDivergences();
        page.close().open("section").element("h2", "Where the damage arises");
        drawLayers();
        page.close().close().close().close();
        out.write(page + "\n");
    }

    private void drawDivergences() {
        Plot.Axis powers =
                Plot.Axis.around("KL, nats", results.stream().mapToDouble(result -> Math.log10(result.kl())));
        Plot plot = new Plot(
                600,
                270,
                Plot.Axis.around(
                        "bits per weight, with scales", results.stream().mapToDouble(Evaluation.Result::bitsPerWeight)),
                new Plot.Axis(
                        powers.title(),
                        Math.floor(powers.low()),
                        Math.ceil(powers.high()),
                        1,
                        power -> Numbers.exact(StrictMath.pow(10, power))));
        plot.open(page, "KL against bits per weight");
        for (int i = 0; i < results.size(); i++) {
            Evaluation.Result result = results.get(i);
            if (Double.isFinite(Math.log10(result.kl()))) {
                double x = plot.x(result.bitsPerWeight());
                double y = plot.y(Math.log10(result.kl()));
                boolean toTheLeft = x > plot.width() / 2.0;
                page.shapeWithTip(
                        "circle",
                        result.name() + ": KL " + Numbers.brief(result.kl()),
                        "class",
                        Plot.colour(i) + " leading",
                        "cx",
                        x,
                        "cy",
                        y,
                        "r",
                        5);
                page.element(
                        "text",
                        result.name(),
                        "class",
                        Plot.colour(i) + (toTheLeft ? " end" : ""),
                        "x",
                        x + (toTheLeft ? -10 : 10),
                        "y",
                        y + 4);
            }
        }
        page.close();
    }

    private void drawLayers() {
        int layers = results.getFirst().layerSqnrDb().size();
        Plot plot = new Plot(
                600,
                270,
                new Plot.Axis("layer", -0.5, layers - 0.5, Math.ceilDiv(layers, 12), Markup::position),
                Plot.Axis.around(
                        "SQNR of the hidden state, dB",
                        results.stream()
                                .flatMap(result -> result.layerSqnrDb().stream())
                                .mapToDouble(db -> db)));
        plot.open(page, "SQNR of the hidden state after each layer");
        for (int i = 0; i < results.size(); i++) {
            List<Double> db = results.get(i).layerSqnrDb();
            String points = IntStream.range(0, layers)
                    .filter(layer -> Double.isFinite(db.get(layer)))
                    .mapToObj(layer -> Markup.position(plot.x(layer)) + "," + Markup.position(plot.y(db.get(layer))))
                    .collect(Collectors.joining(" "));
            page.shapeWithTip("polyline", results.get(i).name(), "class", Plot.colour(i), "points", points);
        }
        page.close();
    }
}
