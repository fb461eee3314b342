package dev.fewbits.cli.terminal;

import dev.fewbits.models.Skipped;
import dev.fewbits.models.analysis.Analysis;
import dev.fewbits.models.analysis.Forecast;
import dev.fewbits.models.analysis.LayerOutputs;
import dev.fewbits.models.analysis.Prediction;
import dev.fewbits.sqnr.ErrorStats;
import dev.fewbits.sqnr.Measurement;
import java.io.IOException;
import java.io.Writer;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An {@link Analysis} as JSON and CSV. Every result has the same fields, and null for what its tensor lacks. */
public final class AnalysisData {
    private final Analysis analysis;
    private final UnaryOperator<String> activationScheme;
    private final boolean predicted;
    private final boolean hasLayers;

    public AnalysisData(Analysis analysis, UnaryOperator<String> activationScheme, boolean predicted) {
        this.analysis = analysis;
        this.activationScheme = activationScheme;
        this.predicted = predicted;
        hasLayers = !analysis.layers().isEmpty();
    }

    public Map<String, @Nullable Object> json() {
        return Json.object(
                "source",
                analysis.source(),
                "source_bytes",
                analysis.sourceBytes(),
                "results",
                analysis.rows().stream().flatMap(this::results),
                "summary",
                analysis.schemeNumbers().mapToObj(this::summaryOf),
                "left_alone",
                Json.skipped(Skipped.each(analysis.selection().leftAlone())),
                "skipped",
                Json.skipped(analysis.skipped()));
    }

    private Map<String, ?> summaryOf(int scheme) {
        Measurement all = analysis.overall(scheme);
        Analysis.Row worst = analysis.worstFirst(scheme).getFirst();
        Map<String, @Nullable Object> summary = Json.object(
                "scheme",
                analysis.names().get(scheme),
                "sqnr_db",
                all.errors().sqnrDb(),
                "bits_per_weight",
                all.bitsPerWeight(),
                "worst_tensor",
                worst.name(),
                "worst_sqnr_db",
                worst.sqnrDb(scheme),
                "quantized_tensors",
                analysis.forecasts()
                        .get(scheme)
                        .map(written -> written.tensors().size())
                        .orElse(null),
                "quantized_sqnr_db",
                analysis.asWritten(scheme)
                        .map(written -> written.errors().sqnrDb())
                        .orElse(null),
                "model_bytes",
                analysis.forecasts().get(scheme).map(Forecast::bytes).orElse(null));
        if (hasLayers) {
            summary.putAll(outputFields(
                    scheme,
                    Optional.of(analysis.overallOutputDb(scheme, LayerOutputs.Output::both)),
                    Optional.of(analysis.overallOutputDb(scheme, LayerOutputs.Output::weightsOnly))));
        }
        return summary;
    }

    private Map<String, @Nullable Object> outputFields(
            int scheme, Optional<Double> both, Optional<Double> weightsOnly) {
        return Json.object(
                "activation_scheme", activationScheme.apply(analysis.names().get(scheme)),
                "output_sqnr_db", both.orElse(null),
                "weights_only_output_sqnr_db", weightsOnly.orElse(null));
    }

    private Stream<Map<String, @Nullable Object>> results(Analysis.Row row) {
        return analysis.schemeNumbers().mapToObj(scheme -> result(row, scheme));
    }

    private Map<String, @Nullable Object> result(Analysis.Row row, int scheme) {
        Measurement measurement = row.measurements().get(scheme);
        ErrorStats errors = measurement.errors();
        Map<String, @Nullable Object> result = Json.object(
                "tensor",
                row.name(),
                "scheme",
                analysis.names().get(scheme),
                "sqnr_db",
                errors.sqnrDb(),
                "bits_per_weight",
                measurement.bitsPerWeight(),
                "max_abs_error",
                errors.maxAbsError(),
                "max_error_index",
                errors.maxErrorIndex(),
                "bias",
                errors.bias(),
                "clipped_share",
                errors.clippedShare(),
                "flushed_share",
                errors.flushedShare(),
                "elements",
                errors.count(),
                "transposed",
                analysis.selection().isTransposed(row.entry()),
                "role",
                analysis.checkpoint().model().of(row.name()).role().toString());
        if (predicted) {
            result.putAll(Json.object(
                    "distribution", row.prediction().map(Prediction::fit).orElse(null),
                    "predicted_sqnr_db", row.predictedDb(scheme).orElse(null),
                    "gaussian_sqnr_db", row.gaussianDb(scheme).orElse(null)));
        }
        if (hasLayers) {
            result.putAll(outputFields(
                    scheme,
                    row.output(scheme).map(output -> output.both().sqnrDb()),
                    row.output(scheme).map(output -> output.weightsOnly().sqnrDb())));
        }
        return result;
    }

    /** A header, and the JSON's results one to a row. */
    public void writeCsv(Writer out) throws IOException {
        out.write(String.join(",", result(analysis.rows().getFirst(), 0).keySet()) + "\n");
        for (Analysis.Row row : analysis.rows()) {
            for (Map<String, @Nullable Object> result : results(row).toList()) {
                StringJoiner line = new StringJoiner(",", "", "\n");
                result.forEach((name, value) -> line.add(field(value)));
                out.write(line.toString());
            }
        }
    }

    private static String field(@Nullable Object value) {
        return value == null ? "" : value instanceof Number ? value.toString() : SafeText.csv(value.toString());
    }
}
