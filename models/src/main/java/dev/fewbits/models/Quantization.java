package dev.fewbits.models;

import dev.fewbits.backend.Backend;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.CheckpointExporter;
import dev.fewbits.checkpoints.CheckpointQuantizer;
import dev.fewbits.checkpoints.Destination;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.Export;
import dev.fewbits.checkpoints.Progress;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.Scheme;
import java.lang.foreign.Arena;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Writes a quantized copy of a model.
 *
 * {@snippet :
 * Quantization.ofScheme(source, TensorFilter.USUAL, Scheme.parse("int4/group=64"))
 *         .exportedBy(CheckpointExporter.of("compressed-tensors", false))
 *         .calibrated(model, tokens, Quantization.Method.GPTQ)
 *         .write(backend, destination, Progress.NONE);
 * }
 */
public final class Quantization {
    /** How codes are found. */
    public enum Method {
        /** Each weight goes to its nearest code. With calibration, {@code scale=mse} searches for the least output error. */
        RTN,
        /** Scales are searched for the least output error, and then each rounding error is made up for by later weights. */
        GPTQ;

        boolean usesInputs(Scheme scheme) {
            return this == GPTQ || scheme.scaleRule().method() == ScaleRule.Method.MSE;
        }
    }

    /**
     * What was written.
     *
     * @param calibrated how many of the quantized tensors got their codes from the calibration
     * @param support what each loader of the layout does with it
     */
    public record Written(
            List<String> quantized, List<Skipped> copied, int calibrated, long bytes, List<Export.Support> support) {}

    private record Calibration(LanguageModel model, Tokens tokens, Method method) {}

    private final Checkpoint source;
    private final TensorSelection selection;
    private final Map<String, Scheme> schemes;
    private final @Nullable Scheme uniform;
    private final @Nullable Export export;
    private final @Nullable Calibration calibration;

    private Quantization(
            Checkpoint source,
            TensorSelection selection,
            Map<String, Scheme> schemes,
            @Nullable Scheme uniform,
            @Nullable Export export,
            @Nullable Calibration calibration) {
        this.source = source;
        this.selection = selection;
        this.schemes = schemes;
        this.uniform = uniform;
        this.export = export;
        this.calibration = calibration;
    }

    public static Quantization ofScheme(Checkpoint source, TensorFilter filter, Scheme scheme) {
        TensorSelection selection = filter.select(source);
        selection.requireChosen(source);
        return new Quantization(source, selection, selection.asStored(_ -> scheme), scheme, null, null);
    }

    public static Quantization ofPlan(Checkpoint source, TensorFilter filter, Plan plan) {
        TensorSelection selection = plan.select(source, filter);
        selection.requireChosen(source);
        return new Quantization(source, selection, selection.asStored(plan::schemeOf), null, null, null);
    }

    /** Quantizes nothing further, so that an exporter moves the codes that the source has. */
    public static Quantization ofCodes(Checkpoint source) {
        return new Quantization(source, TensorFilter.USUAL.select(source), Map.of(), null, null, null);
    }

    public TensorSelection selection() {
        return selection;
    }

    /**
     * In another project's layout.
     *
     * @throws BadInputException if the result would not load
     */
    public Quantization exportedBy(CheckpointExporter exporter) {
        for (Entry entry : selection.chosen()) {
            if (selection.axis(entry) != source.model().of(entry.name()).inputAxis()) {
                throw new BadInputException("loaders decide for themselves whether '" + entry.name()
                        + "' is [in, out]: leave out --in-out, and any \"transposed\" in the plan");
            }
        }
        Map<String, Scheme> upright = new HashMap<>(schemes);
        upright.replaceAll((name, scheme) -> source.model().of(name).inputAxis().orient(scheme));
        for (Entry entry : selection.chosen()) {
            if (uniform == null && upright.containsKey(entry.name()) && !exporter.takes(source, entry)) {
                throw new BadInputException("the plan has '" + entry.name() + "', which is "
                        + exporter.objection(source, entry, Objects.requireNonNull(upright.get(entry.name())))
                                .orElseThrow()
                        + ": give analyze --budget the same --layout, or --exclude it");
            }
        }
        Export planned =
                uniform == null ? exporter.plan(source, upright) : exporter.plan(source, selection.chosen(), uniform);
        return new Quantization(source, selection, planned.schemes(), uniform, planned, calibration);
    }

    /** Whether the layout needs to know how large the activations are, so that {@link #calibrated} is a must. */
    public boolean needsCalibration() {
        return export != null && export.needsRanges();
    }

    /** Whether calibration would change the result under this method. */
    public boolean usesCalibration(Method method) {
        return needsCalibration() || schemes.values().stream().anyMatch(method::usesInputs);
    }

    /** Runs the model, which is that of the source, on these tokens first. */
    public Quantization calibrated(LanguageModel model, Tokens tokens, Method method) {
        return new Quantization(source, selection, schemes, uniform, export, new Calibration(model, tokens, method));
    }

    public Written write(Backend backend, Destination destination, Progress progress) {
        destination.requireApartFrom(source);
        try (Arena memory = Arena.ofShared()) {
            Map<String, QuantizedTensor> codes = Map.of();
            Map<String, Float> ranges = Map.of();
            if (calibration != null) {
                Calibrator calibrator = new Calibrator(calibration.model, schemes, calibration.method, memory);
                calibrator.run(calibration.tokens, progress);
                codes = calibrator.codes();
                ranges = calibrator.ranges();
            }
            if (export == null) {
                long bytes = CheckpointQuantizer.write(source, schemes, codes, backend, destination, progress);
                return new Written(List.copyOf(schemes.keySet()), selection.copied(), codes.size(), bytes, List.of());
            }
            long bytes = export.calibrated(codes, ranges).write(backend, destination, progress);
            return new Written(export.quantized(), copiedBy(export), codes.size(), bytes, export.support());
        }
    }

    private List<Skipped> copiedBy(Export done) {
        Map<String, String> copied = new LinkedHashMap<>(done.leftPlain());
        selection.copied().forEach(one -> copied.put(one.tensor(), one.reason()));
        source.entries().forEach(entry -> copied.putIfAbsent(entry.name(), "plain in the source"));
        done.quantized().forEach(copied::remove);
        return Skipped.each(copied);
    }
}
