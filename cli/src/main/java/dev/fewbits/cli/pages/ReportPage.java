package dev.fewbits.cli.pages;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.fewbits.cli.terminal.AnalysisText;
import dev.fewbits.cli.terminal.BudgetText;
import dev.fewbits.cli.terminal.Json;
import dev.fewbits.cli.terminal.Numbers;
import dev.fewbits.cli.terminal.Table;
import dev.fewbits.models.Skipped;
import dev.fewbits.models.analysis.Analysis;
import dev.fewbits.models.analysis.Budget;
import dev.fewbits.models.analysis.Harm;
import java.io.IOException;
import java.io.Writer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The page that {@code analyze --html} writes. It opens on the answer, and lists the most harmful tensors first. */
public record ReportPage(AnalysisText text, Harm harm, Optional<Budget> budget, int worst) {
    /** Beyond this many tensors the charts hold the worst alone, and the table all. */
    private static final int CHARTED = 2000;

    public void write(Writer out) throws IOException {
        Analysis analysis = text.analysis();
        Map<String, Double> shares = budget.map(Budget::shares).orElseGet(harm::shares);
        List<Analysis.Row> rows = Analysis.rising(analysis.rows(), row -> -shares.getOrDefault(row.name(), -1.0));
        List<Analysis.Row> charted = rows.stream().limit(CHARTED).toList();
        String script = Templates.resource("report.js");
        Templates.fill(
                "analyze.html",
                Json.object(
                        "command", "analyze",
                        "title", analysis.source(),
                        "script", script,
                        "digest", digest(script),
                        "answer",
                                budget.map(plan -> new BudgetText(plan).describe())
                                        .orElseGet(this::extremes),
                        "uses",
                                budget.map(plan -> Templates.table(new BudgetText(plan).uses()))
                                        .orElse(null),
                        "choicesTitle", text.forecastTitle(),
                        "choices", Templates.table(choices()),
                        "ranModel", ranModel(),
                        "extent", text.extent(),
                        "notes",
                                Stream.of(AnalysisText.transposedNote(analysis.selection()), text.exactNote())
                                        .flatMap(Optional::stream)
                                        .toList(),
                        "measure", harm.measure().phrase(),
                        "frontier", new FrontierChart(analysis, budget).values(),
                        "predicted", PredictionChart.values(analysis, charted),
                        "heat", HeatMap.values(analysis, charted),
                        "charted", charted.size() < rows.size() ? Numbers.grouped(CHARTED) : "",
                        "hasHistograms", worst > 0,
                        "histograms",
                                analysis.worst(Math.max(worst, 0)).parallelStream()
                                        .flatMap(result -> HistogramChart.of(analysis, result).stream())
                                        .map(HistogramChart::values)
                                        .toList(),
                        "summary", Templates.table(text.summary()),
                        "outputsTitle", text.outputsTitle(),
                        "outputs", analysis.layers().isEmpty() ? null : Templates.table(text.outputs()),
                        "tensors", TensorTable.values(analysis, rows, shares, budget),
                        "skipped", Skipped.summarize(analysis.skipped())),
                out);
    }

    private boolean ranModel() {
        return harm.measure() == Harm.Measure.SENSITIVITY;
    }

    /** The schemes that {@code quantize} would write, from the smallest model up, and of equal ones the least harmful first. */
    private List<Integer> bySize() {
        return text.analysis()
                .schemeNumbers()
                .filter(scheme -> text.analysis().asWritten(scheme).isPresent())
                .boxed()
                .sorted(Comparator.comparingLong(this::bytes).thenComparingDouble(harm::total))
                .toList();
    }

    private long bytes(int scheme) {
        return text.analysis().forecasts().get(scheme).orElseThrow().bytes();
    }

    private String sqnr(int scheme) {
        return Numbers.fixed(
                text.analysis().asWritten(scheme).orElseThrow().errors().sqnrDb());
    }

    private String outcome(int scheme) {
        return text.analysis().names().get(scheme) + ": " + Numbers.bytes(bytes(scheme)) + ", with "
                + (ranModel()
                        ? "an estimated KL of " + Numbers.brief(harm.total(scheme))
                        : "weights at " + sqnr(scheme) + " dB")
                + ".";
    }

    private String extremes() {
        List<Integer> schemes = bySize();
        return schemes.stream()
                .min(Comparator.comparingDouble(harm::total))
                .map(best -> "Least damage comes from " + outcome(best)
                        + (best.equals(schemes.getFirst())
                                ? ""
                                : " The smallest model comes from " + outcome(schemes.getFirst())))
                .orElse("quantize would take none of these tensors.");
    }

    private Table choices() {
        Table table = new Table(
                "scheme", ">whole model", ">SQNR dB", ">" + harm.measure().phrase(), "");
        int best = -1;
        for (int scheme : bySize()) {
            best = best < 0 || harm.total(scheme) < harm.total(best) ? scheme : best;
            List<String> names = text.analysis().names();
            table.row(
                    names.get(scheme),
                    Numbers.bytes(bytes(scheme)),
                    sqnr(scheme),
                    Numbers.brief(harm.total(scheme)),
                    best == scheme ? "best for its size" : "beaten by " + names.get(best));
        }
        return table;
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
