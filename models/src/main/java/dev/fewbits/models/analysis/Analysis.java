package dev.fewbits.models.analysis;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.CheckpointExporter;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.models.Skipped;
import dev.fewbits.models.TensorSelection;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.ErrorStats;
import dev.fewbits.sqnr.Measurement;
import dev.fewbits.tensor.Tensor;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

/**
 * What each scheme costs on each tensor.
 *
 * @param names the schemes as they were typed, so that a script finds what it asked for
 * @param forecasts for each scheme, what {@code quantize} would write
 * @param rows the tensors that could be measured
 */
public record Analysis(
        Checkpoint checkpoint,
        List<String> names,
        List<Scheme> schemes,
        TensorSelection selection,
        List<Row> rows,
        List<Skipped> skipped,
        List<Optional<Forecast>> forecasts,
        Optional<CheckpointExporter> exporter) {
    /**
     * One tensor's results, in the order of the schemes.
     *
     * @param matrix the values in the shape in which they are quantized
     * @param outputs none unless its activations were given
     */
    public record Row(
            Entry entry,
            Tensor matrix,
            List<Measurement> measurements,
            Optional<Prediction> prediction,
            List<LayerOutputs.Output> outputs) {
        public String name() {
            return entry.name();
        }

        public double sqnrDb(int scheme) {
            return measurements.get(scheme).errors().sqnrDb();
        }

        public Optional<Double> predictedDb(int scheme) {
            return prediction.map(expected -> expected.fittedDb().get(scheme));
        }

        public Optional<Double> gaussianDb(int scheme) {
            return prediction.map(expected -> expected.gaussianDb().get(scheme));
        }

        /** How far the tensor falls short of a Gaussian one, and 0 where there is no prediction. */
        public double shortfallDb(int scheme) {
            return gaussianDb(scheme).map(db -> db - sqnrDb(scheme)).orElse(0.0);
        }

        public Optional<LayerOutputs.Output> output(int scheme) {
            return outputs.isEmpty() ? Optional.empty() : Optional.of(outputs.get(scheme));
        }

        public int schemeWithLargestShortfall() {
            return rising(IntStream.range(0, measurements.size()).boxed().toList(), scheme -> -shortfallDb(scheme))
                    .getFirst();
        }
    }

    /** One tensor under one scheme. */
    public record Result(Row row, int scheme) {
        public double sqnrDb() {
            return row.sqnrDb(scheme);
        }
    }

    /** Tensors are predicted side by side, since an integration takes one core. */
    Analysis withPredictions() {
        List<Row> predicted = rows.parallelStream()
                .map(row -> {
                    List<Scheme> asStored = schemeNumbers()
                            .mapToObj(scheme -> schemeOf(row, scheme))
                            .toList();
                    return new Row(
                            row.entry, row.matrix, row.measurements, Prediction.of(row.matrix, asStored), row.outputs);
                })
                .toList();
        return new Analysis(checkpoint, names, schemes, selection, predicted, skipped, forecasts, exporter);
    }

    public String source() {
        return checkpoint.label();
    }

    public long sourceBytes() {
        return checkpoint.entries().stream().mapToLong(Entry::storedBytes).sum();
    }

    /** One scheme over the tensors that {@code quantize} would give it to. */
    public Optional<Measurement> asWritten(int scheme) {
        return forecasts
                .get(scheme)
                .flatMap(forecast -> rows.stream()
                        .filter(row -> forecast.tensors().contains(row.name()))
                        .map(row -> row.measurements.get(scheme))
                        .reduce(Measurement::merge));
    }

    public IntStream schemeNumbers() {
        return IntStream.range(0, schemes.size());
    }

    /** The scheme as it applies to a tensor's stored axes. */
    public Scheme schemeOf(Row row, int scheme) {
        return selection.isTransposed(row.entry) ? schemes.get(scheme).transposed() : schemes.get(scheme);
    }

    /** One scheme over all tensors together. */
    public Measurement overall(int scheme) {
        return rows.stream()
                .map(row -> row.measurements.get(scheme))
                .reduce(Measurement::merge)
                .orElseThrow();
    }

    /** The rows that {@code quantize} takes. */
    public List<Row> chosen() {
        return rows.stream().filter(row -> selection.isChosen(row.entry)).toList();
    }

    /** The tensors whose activations were given. */
    public List<Row> layers() {
        return rows.stream().filter(row -> !row.outputs.isEmpty()).toList();
    }

    /** The SQNR of all layers' outputs together. */
    public double overallOutputDb(int scheme, Function<LayerOutputs.Output, ErrorStats> which) {
        return layers().stream()
                .map(row -> which.apply(row.outputs.get(scheme)))
                .reduce(ErrorStats.EMPTY, ErrorStats::merge)
                .sqnrDb();
    }

    /** The tensors from the lowest SQNR under one scheme up. */
    public List<Row> worstFirst(int scheme) {
        return rising(rows, row -> row.sqnrDb(scheme));
    }

    /** Each scheme's worst tensor, lowest first, then each one's second worst, and so on, with no tensor twice. */
    public List<Result> worst(int count) {
        List<List<Row>> ranked = schemeNumbers().mapToObj(this::worstFirst).toList();
        Map<String, Result> found = new LinkedHashMap<>();
        for (int rank = 0; rank < rows.size() && found.size() < count; rank++) {
            int place = rank;
            List<Result> ofRank = schemeNumbers()
                    .mapToObj(scheme -> new Result(ranked.get(scheme).get(place), scheme))
                    .toList();
            rising(ofRank, Result::sqnrDb).forEach(result -> found.putIfAbsent(result.row.name(), result));
        }
        return found.values().stream().limit(count).toList();
    }

    /** The tensors from the one that falls furthest short of a Gaussian one, under any scheme. */
    public List<Row> outliersFirst() {
        return rising(rows, row -> -row.shortfallDb(row.schemeWithLargestShortfall()));
    }

    /** From the lowest figure up. An undefined one is the lowest. */
    public static <T> List<T> rising(List<T> items, ToDoubleFunction<T> decibels) {
        record Ranked<T>(T item, double decibels) {}
        return items.stream()
                .map(item -> {
                    double db = decibels.applyAsDouble(item);
                    return new Ranked<>(item, Double.isNaN(db) ? Double.NEGATIVE_INFINITY : db);
                })
                .sorted(Comparator.comparingDouble(Ranked::decibels))
                .map(Ranked::item)
                .toList();
    }

    /** The middle one of ranked items, or the lower of the middle two. */
    public static <T> T median(List<T> ranked) {
        return ranked.get((ranked.size() - 1) / 2);
    }
}
