package dev.fewbits.cli;

import dev.fewbits.sqnr.ErrorStats;
import dev.fewbits.sqnr.Measurement;
import java.io.IOException;
import java.io.Writer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An {@link Analysis} as text, JSON and CSV. */
final class AnalysisOutput {
    private final Analysis analysis;
    private final List<String> schemes;

    /** The schemes are shown as they were typed, so that a script finds what it asked for. */
    AnalysisOutput(Analysis analysis, List<String> schemes) {
        this.analysis = analysis;
        this.schemes = schemes;
    }

    void printText(Report report, int worst) {
        report.line("Analyzed " + Numbers.count(analysis.rows().size(), "tensor") + " with "
                + Numbers.count(analysis.overall(0).errors().count(), "weight") + " in " + analysis.source());
        analysis.selection().transposedNote().ifPresent(report::line);
        report.line("");
        report.table(summary());
        if (worst > 0) {
            report.line("");
            report.line("Worst tensors, SQNR in dB:");
            report.table(worstTensors(worst));
        }
        if (!analysis.skipped().isEmpty()) {
            report.line("");
            Skipped.summarize(analysis.skipped()).forEach(line -> report.line("Skipped " + line));
        }
    }

    private Table summary() {
        Table table =
                new Table("scheme", ">bits", ">SQNR dB", ">median", ">lowest", ">clipped", ">flushed", "lowest in");
        for (int scheme = 0; scheme < schemes.size(); scheme++) {
            Measurement all = analysis.overall(scheme);
            List<Analysis.Row> ranked = analysis.worstFirst(scheme);
            table.row(
                    schemes.get(scheme),
                    Numbers.fixed(all.bitsPerWeight()),
                    Numbers.fixed(all.errors().sqnrDb()),
                    Numbers.fixed(ranked.get((ranked.size() - 1) / 2).sqnrDb(scheme)),
                    Numbers.fixed(ranked.getFirst().sqnrDb(scheme)),
                    Numbers.percent(all.errors().clippedShare()),
                    Numbers.percent(all.errors().flushedShare()),
                    ranked.getFirst().entry().name());
        }
        return table;
    }

    /** Takes each scheme's worst tensor, then each one's second worst, and so on. */
    private Table worstTensors(int count) {
        List<List<Analysis.Row>> ranked = IntStream.range(0, schemes.size())
                .mapToObj(analysis::worstFirst)
                .toList();
        Map<String, Analysis.Row> shown = new LinkedHashMap<>();
        for (int rank = 0; rank < analysis.rows().size() && shown.size() < count; rank++) {
            for (List<Analysis.Row> order : ranked) {
                shown.putIfAbsent(order.get(rank).entry().name(), order.get(rank));
            }
        }
        Table table =
                new Table(Stream.concat(Stream.of("tensor"), schemes.stream().map(scheme -> ">" + scheme))
                        .toArray(String[]::new));
        shown.values().stream()
                .limit(count)
                .forEach(row -> table.row(Stream.concat(
                                Stream.of(row.entry().name()),
                                IntStream.range(0, schemes.size())
                                        .mapToObj(scheme -> Numbers.fixed(row.sqnrDb(scheme))))
                        .toArray()));
        return table;
    }

    Map<String, @Nullable Object> json() {
        return Json.object(
                "source", analysis.source(),
                "results", analysis.rows().stream().flatMap(this::results),
                "summary", IntStream.range(0, schemes.size()).mapToObj(this::summaryOf),
                "skipped", analysis.skipped().stream().map(Skipped::json));
    }

    private Map<String, ?> summaryOf(int scheme) {
        Measurement all = analysis.overall(scheme);
        Analysis.Row worst = analysis.worstFirst(scheme).getFirst();
        return Json.object(
                "scheme", schemes.get(scheme),
                "sqnr_db", all.errors().sqnrDb(),
                "bits_per_weight", all.bitsPerWeight(),
                "worst_tensor", worst.entry().name(),
                "worst_sqnr_db", worst.sqnrDb(scheme));
    }

    private Stream<Map<String, @Nullable Object>> results(Analysis.Row row) {
        return IntStream.range(0, schemes.size()).mapToObj(scheme -> {
            Measurement measurement = row.measurements().get(scheme);
            ErrorStats errors = measurement.errors();
            return Json.object(
                    "tensor", row.entry().name(),
                    "scheme", schemes.get(scheme),
                    "sqnr_db", errors.sqnrDb(),
                    "bits_per_weight", measurement.bitsPerWeight(),
                    "max_abs_error", errors.maxAbsError(),
                    "max_error_index", errors.maxErrorIndex(),
                    "bias", errors.bias(),
                    "clipped_share", errors.clippedShare(),
                    "flushed_share", errors.flushedShare(),
                    "elements", errors.count(),
                    "transposed", analysis.selection().isTransposed(row.entry()));
        });
    }

    /** A header, and the JSON's results one to a row. */
    void writeCsv(Writer out) throws IOException {
        out.write(String.join(
                        ",",
                        results(analysis.rows().getFirst())
                                .findFirst()
                                .orElseThrow()
                                .keySet()) + "\n");
        for (Analysis.Row row : analysis.rows()) {
            for (Map<String, @Nullable Object> result : results(row).toList()) {
                StringJoiner line = new StringJoiner(",", "", "\n");
                result.forEach((name, value) ->
                        line.add(value instanceof Number ? value.toString() : SafeText.csv(String.valueOf(value))));
                out.write(line.toString());
            }
        }
    }
}
