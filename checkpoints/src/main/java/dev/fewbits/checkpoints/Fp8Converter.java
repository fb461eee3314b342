package dev.fewbits.checkpoints;

import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.Names;
import dev.fewbits.checkpoints.internal.containers.Slot;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.checkpoints.internal.containers.Tally;
import dev.fewbits.checkpoints.internal.containers.TensorSink;
import dev.fewbits.checkpoints.internal.convert.Fp8Recoding;
import dev.fewbits.checkpoints.internal.layouts.Layer;
import dev.fewbits.checkpoints.internal.layouts.StoredLayout;
import dev.fewbits.chips.Architecture;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.LongUnaryOperator;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Moves an FP8 checkpoint between the OCP and FNUZ flavours. A byte means half as much in FNUZ, so the bytes stay and
 * the weight, input and cache scales double or halve; only negative zero and the NaNs change their codes.
 */
public final class Fp8Converter {
    /**
     * What a conversion did. If there is no loss, every code times its scale is exactly what it was.
     *
     * @param tensors the tensors of codes
     * @param scales the scales that were doubled or halved
     * @param negativeZeros the codes 0x80 that became 0x00
     * @param nans the NaN codes, which stay NaN
     */
    public record Result(long tensors, long codes, long scales, long negativeZeros, long nans, List<Loss> losses) {}

    /**
     * The codes or scales of one tensor that the other flavour cannot hold. Finite ones saturate, and infinities become NaN.
     *
     * @param index where the first of them is
     * @param value the first one, unscaled
     * @param became what it is now, in the same units
     */
    public record Loss(String tensor, long count, long index, double value, double became) {}

    private static final Map<DType, DType> TO_FNUZ =
            Map.of(DType.F8_E4M3, DType.F8_E4M3FNUZ, DType.F8_E5M2, DType.F8_E5M2FNUZ);
    private static final Map<DType, DType> TO_OCP =
            Map.of(DType.F8_E4M3FNUZ, DType.F8_E4M3, DType.F8_E5M2FNUZ, DType.F8_E5M2);
    private static final int SLAB = 1 << 18;

    private final Checkpoint source;
    private final Architecture.Fp8 flavour;
    private final Map<DType, DType> targets;
    private final double factor;
    private final Map<DType, Fp8Recoding> recodings = new HashMap<>();
    private final Map<String, Map<String, String>> recoded = new HashMap<>();
    private final Map<String, Double> rescaled = new HashMap<>();
    private final List<Loss> losses = new ArrayList<>();
    private long tensors;
    private long codes;
    private long scales;
    private long negativeZeros;
    private long nans;

    private Fp8Converter(Checkpoint source, Architecture.Fp8 flavour) {
        this.source = source;
        this.flavour = flavour;
        targets = flavour == Architecture.Fp8.FNUZ ? TO_FNUZ : TO_OCP;
        factor = flavour == Architecture.Fp8.FNUZ ? 2 : 0.5;
    }

    /**
     * Converts a checkpoint, a quarter of a megabyte at a time.
     *
     * @throws BadInputException if it has no FP8 weights, already has that flavour, or has FP8 codes without a scale
     */
    public static Result write(
            Checkpoint source, Architecture.Fp8 flavour, Destination destination, Progress progress) {
        Fp8Converter converter = new Fp8Converter(source, flavour);
        converter.plan().write(destination, progress);
        return converter.result();
    }

    /** Does all that {@link #write} does but the writing. */
    public static Result dryRun(Checkpoint source, Architecture.Fp8 flavour, Progress progress) {
        Fp8Converter converter = new Fp8Converter(source, flavour);
        converter.plan().dryRun(progress);
        return converter.result();
    }

    private Result result() {
        return new Result(tensors, codes, scales, negativeZeros, nans, List.copyOf(losses));
    }

    private CheckpointWriter plan() {
        if (source.isNarrowed()) {
            throw new BadInputException("a checkpoint is converted as a whole: name " + source.label() + " alone");
        }
        source.requireComplete();
        Map<String, Map<String, String>> items = new HashMap<>();
        for (Entry entry : source.entriesAsFound()) {
            // The block size does not matter here, so a file that has lost its config can still be converted.
            if (!source.contents().config.quantization().isMissingNode() || isOwnLayout()) {
                entry.requireReadable();
            }
            if (entry.main().dtype().isFp8Element()) {
                planWeight(entry);
            } else if (entry.isQuantized() && isOwnLayout()) {
                items.put(
                        entry.name(),
                        StoredLayout.Form.of(entry.weight(), entry.scheme().orElseThrow())
                                .metadata());
            }
        }
        if (recoded.isEmpty()) {
            throw new BadInputException(
                    source.label() + " has no FP8 weights, so there is nothing to convert: see 'fewbits quantize'");
        }
        boolean integerCache = source.contents()
                .config
                .quantization()
                .path("kv_cache_scheme")
                .path("type")
                .asText()
                .equals("int");
        CheckpointWriter writer = new CheckpointWriter(source, source.contents().config);
        for (StoredTensor tensor : source.contents().tensors().values()) {
            String name = tensor.name();
            if (recoded.containsKey(name)) {
                Slot slot = new Slot(name, Objects.requireNonNull(targets.get(tensor.dtype())), tensor.shape());
                writer.plan(tensor.file(), List.of(slot), recoded.get(name), sink -> recode(tensor, sink));
            } else if (rescaled.containsKey(name) || (isCacheScale(name) && !integerCache)) {
                Format format = scaleFormat(tensor);
                writer.plan(
                        tensor.file(),
                        List.of(tensor.slot()),
                        Map.of(),
                        sink -> rescale(tensor, format, rescaled.getOrDefault(name, factor), sink));
            } else {
                writer.plan(
                        tensor.file(),
                        List.of(tensor.slot()),
                        items.getOrDefault(name, Map.of()),
                        sink -> sink.append(name, tensor.data()));
            }
        }
        return writer;
    }

    /** Beside a tensor named v, v_scale is that tensor's own. */
    private boolean isCacheScale(String name) {
        return Layer.CACHE_SCALES.contains(Names.partOf(name))
                && source.contents()
                        .find(name.substring(0, name.lastIndexOf('_')))
                        .isEmpty();
    }

    private boolean isOwnLayout() {
        return source.layout().equals("fewbits");
    }

    private void planWeight(Entry entry) {
        StoredTensor weight = entry.main();
        if (!targets.containsKey(weight.dtype())) {
            throw new BadInputException(source.label() + " is already " + flavour + ": '" + weight.name() + "' is "
                    + weight.format().orElseThrow() + ". Converting twice would change its values, so use it as it is");
        }
        String prefix = Names.prefixOf(weight.name());
        Optional<Scheme> scheme = entry.scheme();
        if (scheme.isPresent() && scheme.get().scaleRule().isTwoLevel()) {
            boolean divides = scheme.get().scaleRule().tensorScale() == ScaleRule.TensorScale.DIVIDE;
            rescaled.put(weight.name() + StoredLayout.TENSOR_SCALE, divides ? 1 / factor : factor);
        } else {
            rescaled.put(scheme.isPresent() ? entry.parts().get(1).name() : scaleByName(weight), factor);
        }
        recoded.put(
                weight.name(),
                scheme.isPresent() && isOwnLayout()
                        ? StoredLayout.Form.of(
                                        entry.weight(),
                                        withFormat(
                                                scheme.get(),
                                                recoding(weight.dtype()).target()))
                                .metadata()
                        : Map.of());
        Layer.ACTIVATION_SCALES.forEach(
                part -> source.contents().find(prefix + part).ifPresent(scale -> rescaled.put(scale.name(), factor)));
        // Older compressed-tensors files have zero points of 0 in the weight's type.
        Stream.of("weight_zero_point", "input_zero_point")
                .flatMap(part -> source.contents().find(prefix + part).stream())
                .filter(zeros -> targets.containsKey(zeros.dtype()))
                .forEach(zeros -> recoded.put(zeros.name(), Map.of()));
    }

    private String scaleByName(StoredTensor weight) {
        String name = weight.name();
        Stream<String> ofLayer = name.endsWith("weight")
                ? Stream.of("scale", "scale_weight").map(part -> Names.prefixOf(name) + part)
                : Stream.empty();
        List<String> found = Stream.concat(Stream.of(name + "_scale", name + "_scale_inv"), ofLayer)
                .filter(source.contents().tensors()::containsKey)
                .toList();
        if (found.size() != 1) {
            throw new BadInputException("cannot convert " + weight
                    + (found.isEmpty()
                            ? ": it has no scale, so nothing can make up for its bytes' new meaning. Add '" + name
                                    + "_scale'"
                            : ": it has several scales, " + found + ". Keep one"));
        }
        return found.getFirst();
    }

    /** A stated max= is in the units of the old format. */
    private static Scheme withFormat(Scheme scheme, Format format) {
        return Scheme.parse(format
                + scheme.definition()
                        .substring(scheme.definition().indexOf('/'))
                        .replaceFirst("/max=[^/]*", ""));
    }

    private Fp8Recoding recoding(DType from) {
        return recodings.computeIfAbsent(
                from,
                _ -> new Fp8Recoding(
                        Objects.requireNonNull(from.format),
                        Objects.requireNonNull(Objects.requireNonNull(targets.get(from)).format),
                        factor));
    }

    private void recode(StoredTensor tensor, TensorSink sink) throws IOException {
        Fp8Recoding recoding = recoding(tensor.dtype());
        Fp8Recoding.Counts counts = recoding.recode(tensor, sink);
        tensors++;
        codes += tensor.data().byteSize();
        negativeZeros += counts.negativeZeros().count();
        nans += counts.nans().count();
        long first = counts.lost().first();
        if (first >= 0) {
            Tensor before = tensor.tensor();
            losses.add(new Loss(
                    tensor.name(),
                    counts.lost().count(),
                    first,
                    before.get(first),
                    recoding.valueAfter(before.code(first)) * factor));
        }
    }

    private static Format scaleFormat(StoredTensor scales) {
        if (scales.dtype() == DType.U8) {
            return Formats.E8M0;
        }
        return scales.format()
                .filter(format -> format instanceof FloatFormat && format.bits() >= Byte.SIZE)
                .orElseThrow(
                        () -> new BadInputException("cannot convert the scales " + scales + ": save them as floats"));
    }

    private void rescale(StoredTensor tensor, Format format, double by, TensorSink sink) throws IOException {
        Tensor before = Tensor.of(format, tensor.data(), Shapes.size(tensor.shape()));
        LongUnaryOperator scaled =
                code -> Double.isFinite(format.decode(code)) ? format.encode(format.decode(code) * by) : code;
        // MX scales are a thirtieth of a checkpoint, so one-byte formats go through a table; -1 marks a loss.
        LongUnaryOperator exact =
                code -> Double.compare(format.decode(scaled.applyAsLong(code)), format.decode(code) * by) == 0
                        ? scaled.applyAsLong(code)
                        : -1;
        long[] table = LongStream.range(0, format.bits() == Byte.SIZE ? 256 : 0)
                .map(exact)
                .toArray();
        Tally lost = new Tally();
        for (long start = 0; start < before.size(); start += SLAB) {
            Tensor after = Tensor.allocate(format, Tensor.HEAP, Math.min(SLAB, before.size() - start));
            for (long i = 0; i < after.size(); i++) {
                long code = Packing.read(before, 0, start + i);
                long result = table.length > 0 ? table[(int) code] : exact.applyAsLong(code);
                if (result == -1) {
                    lost.add(start + i);
                    result = scaled.applyAsLong(code);
                }
                Packing.write(after, 0, i, result);
            }
            sink.append(tensor.name(), after.data());
        }
        scales += before.size();
        if (lost.count() > 0) {
            long code = before.code(lost.first());
            losses.add(new Loss(
                    tensor.name(),
                    lost.count(),
                    lost.first(),
                    format.decode(code),
                    format.decode(scaled.applyAsLong(code)) / by));
        }
    }
}
