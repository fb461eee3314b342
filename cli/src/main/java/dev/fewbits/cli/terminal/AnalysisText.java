package dev.fewbits.cli.terminal;

import dev.fewbits.models.Skipped;
import dev.fewbits.models.TensorSelection;
import dev.fewbits.models.analysis.Analysis;
import dev.fewbits.models.analysis.Forecast;
import dev.fewbits.models.analysis.LayerOutputs;
import dev.fewbits.sqnr.Measurement;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** An {@link Analysis} as tables, for the terminal and the page. */
public record AnalysisText(Analysis analysis, UnaryOperator<String> activationScheme) {
    private static final int WIDEST_HEADINGS = 100;

    public void print(Report report, int worst, boolean predicted) {
        report.line("Analyzed " + extent() + " in " + analysis.source());
        transposedNote(analysis.selection()).ifPresent(report::line);
        report.line("");
        report.table(summary());
        exactNote().ifPresent(report::line);
        section(report, forecastTitle() + ":", forecast());
        Skipped.summarize(Skipped.each(analysis.selection().leftAlone()))
                .forEach(line -> report.line("It would copy " + line));
        if (worst > 0) {
            section(report, "Worst tensors, SQNR in dB:", worstTensors(worst));
        }
        if (worst > 0 && predicted) {
            section(report, "Furthest short of a Gaussian tensor, SQNR in dB:", outliers(worst));
        }
        if (!analysis.layers().isEmpty()) {
            section(report, outputsTitle() + ":", outputs());
        }
        if (!analysis.skipped().isEmpty()) {
            report.line("");
            Skipped.summarize(analysis.skipped()).forEach(line -> report.line("Skipped " + line));
        }
    }

    /** The sentence that tells the user of transposed weights, if there are any. */
    public static Optional<String> transposedNote(TensorSelection selection) {
        long count =
                selection.measured().stream().filter(selection::isTransposed).count();
        return count == 0
                ? Optional.empty()
                : Optional.of("Blocks run down the columns of " + Numbers.count(count, "weight")
                        + " stored as [in, out] (see --in-out).");
    }

    public static void section(Report report, String title, Table table) {
        report.line("");
        report.line(title);
        report.table(table);
    }

    public String extent() {
        return Numbers.count(analysis.rows().size(), "tensor") + " with "
                + Numbers.count(analysis.overall(0).errors().count(), "weight");
    }

    /** Tensors that add signal and no noise. */
    public Optional<String> exactNote() {
        List<Analysis.Row> exact = analysis.rows().stream()
                .filter(row -> row.measurements().stream()
                        .map(Measurement::errors)
                        .allMatch(errors ->
                                errors.mismatches() == 0 && errors.sums().signal() > 0))
                .toList();
        return exact.isEmpty() || exact.size() == analysis.rows().size()
                ? Optional.empty()
                : Optional.of("Every scheme holds " + Numbers.count(exact.size(), "tensor") + " exactly, such as "
                        + exact.getFirst().name() + ", which raises the SQNR of all weights together: see --exclude.");
    }

    public Table summary() {
        Table table =
                new Table("scheme", ">bits", ">SQNR dB", ">median", ">lowest", ">clipped", ">flushed", "lowest in");
        analysis.schemeNumbers().forEach(scheme -> {
            Measurement all = analysis.overall(scheme);
            List<Analysis.Row> ranked = analysis.worstFirst(scheme);
            table.row(
                    analysis.names().get(scheme),
                    Numbers.fixed(all.bitsPerWeight()),
                    Numbers.fixed(all.errors().sqnrDb()),
                    Numbers.fixed(Analysis.median(ranked).sqnrDb(scheme)),
                    Numbers.fixed(ranked.getFirst().sqnrDb(scheme)),
                    Numbers.percent(all.errors().clippedShare()),
                    Numbers.percent(all.errors().flushedShare()),
                    ranked.getFirst().name());
        });
        return table;
    }

    public String forecastTitle() {
        return "What quantize would make of the model's " + Numbers.bytes(analysis.sourceBytes());
    }

    Table forecast() {
        Table table = new Table("scheme", ">tensors", ">their SQNR dB", ">whole model");
        analysis.schemeNumbers().forEach(scheme -> {
            Optional<Forecast> forecast = analysis.forecasts().get(scheme);
            table.row(
                    analysis.names().get(scheme),
                    forecast.map(written -> Numbers.grouped(written.tensors().size()))
                            .orElse("-"),
                    analysis.asWritten(scheme)
                            .map(all -> Numbers.fixed(all.errors().sqnrDb()))
                            .orElse("-"),
                    forecast.map(written -> Numbers.bytes(written.bytes())).orElse("refused"));
        });
        return table;
    }

    private Table worstTensors(int count) {
        if (String.join("  ", analysis.names()).length() > WIDEST_HEADINGS) {
            Table narrow = new Table("tensor", "scheme", ">SQNR dB");
            analysis.worst(count)
                    .forEach(result -> narrow.row(
                            result.row().name(),
                            analysis.names().get(result.scheme()),
                            Numbers.fixed(result.sqnrDb())));
            return narrow;
        }
        Table table = new Table(
                Stream.concat(Stream.of("tensor"), analysis.names().stream().map(scheme -> ">" + scheme))
                        .toArray(String[]::new));
        analysis.worst(count).stream()
                .map(Analysis.Result::row)
                .forEach(row -> table.row(Stream.concat(
                                Stream.of(row.name()),
                                analysis.schemeNumbers().mapToObj(scheme -> Numbers.fixed(row.sqnrDb(scheme))))
                        .toArray()));
        return table;
    }

    private Table outliers(int count) {
        Table table = new Table("tensor", "scheme", ">measured", ">Gaussian", ">predicted", "from");
        analysis.outliersFirst().stream().limit(count).forEach(row -> {
            int scheme = row.schemeWithLargestShortfall();
            row.prediction()
                    .ifPresent(expected -> table.row(
                            row.name(),
                            analysis.names().get(scheme),
                            Numbers.fixed(row.sqnrDb(scheme)),
                            Numbers.fixed(expected.gaussianDb().get(scheme)),
                            Numbers.fixed(expected.fittedDb().get(scheme)),
                            expected.fit()));
        });
        return table;
    }

    public String outputsTitle() {
        return "Outputs of " + Numbers.count(analysis.layers().size(), "layer") + ", SQNR in dB";
    }

    public Table outputs() {
        Table table = new Table("weights", "activations", ">weights only", ">both", ">median", ">lowest", "lowest in");
        analysis.schemeNumbers().forEach(scheme -> {
            List<Analysis.Row> ranked = Analysis.rising(analysis.layers(), row -> outputDb(row, scheme));
            table.row(
                    analysis.names().get(scheme),
                    activationScheme.apply(analysis.names().get(scheme)),
                    Numbers.fixed(analysis.overallOutputDb(scheme, LayerOutputs.Output::weightsOnly)),
                    Numbers.fixed(analysis.overallOutputDb(scheme, LayerOutputs.Output::both)),
                    Numbers.fixed(outputDb(Analysis.median(ranked), scheme)),
                    Numbers.fixed(outputDb(ranked.getFirst(), scheme)),
                    ranked.getFirst().name());
        });
        return table;
    }

    private static double outputDb(Analysis.Row layer, int scheme) {
        return layer.outputs().get(scheme).both().sqnrDb();
    }
}
