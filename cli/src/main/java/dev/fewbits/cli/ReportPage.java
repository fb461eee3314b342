package dev.fewbits.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.fewbits.models.Skipped;
import dev.fewbits.models.analysis.Analysis;
import dev.fewbits.models.analysis.Budget;
import java.io.IOException;
import java.io.InputStream;
import java.io.Writer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** An {@link Analysis} as one HTML page that loads nothing else. */
final class ReportPage {
    /** Beyond this many tensors the charts hold the worst alone, and the table all. */
    private static final int CHARTED = 2000;

    private final Markup page = new Markup();
    private final AnalysisText text;
    private final Analysis analysis;
    private final Optional<Budget> budget;
    private final int worst;

    ReportPage(AnalysisText text, Optional<Budget> budget, int worst) {
        this.text = text;
        analysis = text.analysis();
        this.budget = budget;
        this.worst = worst;
    }

    void write(Writer out) throws IOException {
        String script = resource("report.js");
        page.verbatim("<!DOCTYPE html>\n").open("html", "lang", "en");
        head(script);
        page.open("body");
        introduction();
        charts();
        histograms();
        summaries();
        section("all", "All tensors", "SQNR in dB, measured and predicted. Click a heading to sort by it.");
        page.lone("input", "id", "filter", "type", "search", "placeholder", "Filter by name", "aria-label", "Filter");
        page.open("div", "class", "scroll", "tabindex", 0);
        TensorTable.draw(page, analysis, budget);
        page.close().close();
        Skipped.summarize(analysis.skipped()).forEach(line -> note("Skipped " + line));
        page.open("script").verbatim(script).close().close().close();
        out.write(page + "\n");
    }

    private void head(String script) throws IOException {
        String policy = "default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-" + digest(script) + "'";
        page.open("head").lone("meta", "charset", "utf-8");
        page.lone("meta", "http-equiv", "Content-Security-Policy", "content", policy);
        page.lone("meta", "name", "viewport", "content", "width=device-width, initial-scale=1");
        page.lone("meta", "name", "generator", "content", "fewbits analyze");
        page.element("title", "fewbits: " + analysis.source());
        page.open("style").verbatim(resource("report.css")).close().close();
    }

    private void introduction() {
        page.element("h1", analysis.source());
        note(text.extent() + ", analyzed by fewbits. "
                + AnalysisText.transposedNote(analysis.selection()).orElse(""));
        text.exactNote().ifPresent(this::note);
        page.open("p", "class", "caution").element("b", "SQNR is not task accuracy.");
        page.text(" Use it to rank formats and find fragile tensors, then evaluate the quantized model.");
        page.close();
    }

    private void charts() {
        List<Analysis.Row> charted =
                analysis.outliersFirst().stream().limit(CHARTED).toList();
        page.open("div", "class", "pair").open("div");
        section(
                "frontier",
                "SQNR against bits per weight",
                "All weights together. Filled points lie on the frontier: no scheme gives more for as few bits.");
        new FrontierChart(analysis, budget).draw(page);
        page.close();
        section(
                "predicted",
                "Measured against predicted noise",
                "Far from zero, a tensor is unlike independent draws from its fitted distribution.");
        PredictionChart.draw(page, analysis, charted);
        page.close().close();
        section(
                "heat",
                "Tensors × schemes",
                "SQNR in dB. First come the tensors that fall furthest short of Gaussian data."
                        + (charted.size() < analysis.rows().size()
                                ? " The charts show the first " + Numbers.grouped(CHARTED) + "."
                                : ""));
        HeatMap.draw(page, analysis, charted);
        page.close().close();
    }

    private void histograms() {
        if (worst <= 0) {
            return;
        }
        section(
                "worst",
                "Worst tensors",
                "Each scheme's worst, in turn. Every block has its own scale, so a magnitude may be lost in one block"
                        + " and kept in another.");
        page.open("div", "class", "figures");
        analysis.worst(worst).parallelStream()
                .flatMap(result -> HistogramChart.of(analysis, result).stream())
                .toList()
                .forEach(chart -> chart.draw(page));
        page.close().close();
    }

    private void summaries() {
        section("schemes", "Schemes", "All weights together, then the median and the lowest tensor.");
        text.summary().draw(page);
        page.close();
        section(
                "written",
                "Written",
                text.forecastTitle() + ". It copies embeddings, heads, routers and towers unless asked.");
        text.forecast().draw(page);
        page.close();
        if (!analysis.layers().isEmpty()) {
            section(
                    "outputs",
                    text.outputsTitle(),
                    "All outputs together with only the weights quantized and with both sides, then the median and"
                            + " the lowest layer with both.");
            text.outputs().draw(page);
            page.close();
        }
        budget.ifPresent(plan -> {
            section("plan", "Plan", new BudgetText(plan).describe());
            new BudgetText(plan).uses().draw(page);
            page.close();
        });
    }

    /** Opens a section, which the caller closes. */
    private void section(String id, String title, String explanation) {
        page.verbatim("\n").open("section", "id", id).element("h2", title);
        note(explanation);
    }

    private void note(String words) {
        page.element("p", words, "class", "note");
    }

    static String resource(String name) throws IOException {
        try (InputStream in = Objects.requireNonNull(ReportPage.class.getResourceAsStream(name), name)) {
            // A browser takes the digest after it has unified the line ends.
            return new String(in.readAllBytes(), UTF_8).replace("\r\n", "\n");
        }
    }

    private static String digest(String script) {
        try {
            return Base64.getEncoder()
                    .encodeToString(MessageDigest.getInstance("SHA-256").digest(script.getBytes(UTF_8)));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every Java has SHA-256", e);
        }
    }
}
