package dev.fewbits.quant;

import dev.fewbits.formats.Formats;
import dev.fewbits.internal.Services;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.Arena;
import java.util.List;
import java.util.Optional;

/**
 * How two schemes differ on one tensor.
 *
 * @param codes the elements whose codes differ; empty if the element formats do
 * @param scales the blocks whose stored scale or zero point differs in value; empty unless the blocks are the same
 * @param values the elements that dequantize to different f32 values; the two zeros are equal, and so are all NaNs
 * @param first the first element whose code differs or, if there is none, whose value does
 */
public record SchemeDifference(
        long elements, Optional<Long> codes, Optional<Long> scales, long values, Optional<Element> first) {
    /** An element at a row-major index, and what each scheme made of it. */
    public record Element(long index, double value, Computation a, Computation b) {}

    /**
     * One element's way through a scheme.
     *
     * @param scale what its element is multiplied by, the tensor scale included
     * @param scaled the number that was rounded
     * @param steps all of it in words, which may change between versions
     */
    public record Computation(Scheme scheme, float scale, float scaled, int code, float decoded, List<String> steps) {}

    private record Tally(long count, long first) {}

    /** Whether any code, scale or value differs. */
    public boolean exists() {
        return first.isPresent() || scales.orElse(0L) > 0;
    }

    /** Quantizes the tensor under both schemes. It takes about ten bytes an element off the heap meanwhile. */
    public static SchemeDifference between(Scheme a, Scheme b, Tensor source) {
        Quantizer quantizer = Services.get(Quantizer.class);
        try (Arena memory = Arena.ofShared()) {
            QuantizedTensor left = quantizer.quantize(source, a, memory);
            QuantizedTensor right = quantizer.quantize(source, b, memory);
            Optional<Tally> codes = a.format().equals(b.format())
                    ? Optional.of(differences(left.codes(), right.codes(), false))
                    : Optional.empty();
            Tally values = differences(
                    quantizer.dequantize(left, Formats.F32, memory),
                    quantizer.dequantize(right, Formats.F32, memory),
                    true);
            long index = codes.filter(tally -> tally.count > 0).orElse(values).first;
            Optional<Element> first = index < 0
                    ? Optional.empty()
                    : Optional.of(new Element(
                            index,
                            source.get(index),
                            quantizer.retrace(source, left, index),
                            quantizer.retrace(source, right, index)));
            return new SchemeDifference(
                    source.size(), codes.map(Tally::count), differingScales(left, right), values.count, first);
        }
    }

    /** The share of the elements whose codes differ, from 0 to 1. */
    public Optional<Double> shareOfCodes() {
        return codes.map(count -> (double) count / (double) Math.max(elements, 1));
    }

    private static Tally differences(Tensor a, Tensor b, boolean asF32) {
        long count = 0;
        long first = -1;
        for (long row = 0; a.size() > 0 && row < a.rows(); row++) {
            for (long column = 0; column < a.columns(); column++) {
                int x = (int) Packing.read(a, row, column);
                int y = (int) Packing.read(b, row, column);
                if (x != y && (!asF32 || differ(Float.intBitsToFloat(x), Float.intBitsToFloat(y))) && count++ == 0) {
                    first = row * a.columns() + column;
                }
            }
        }
        return new Tally(count, first);
    }

    private static Optional<Long> differingScales(QuantizedTensor a, QuantizedTensor b) {
        if (a.grid().blockRows() != b.grid().blockRows()
                || a.grid().blockColumns() != b.grid().blockColumns()
                || a.scales().multipliers().size() != b.scales().multipliers().size()) {
            return Optional.empty();
        }
        long count = 0;
        for (long block = 0; block < a.scales().multipliers().size(); block++) {
            boolean scaleDiffers = differ(
                    a.scales().multipliers().get(block),
                    b.scales().multipliers().get(block));
            count += scaleDiffers || differ(zeroPoint(a, block), zeroPoint(b, block)) ? 1 : 0;
        }
        return Optional.of(count);
    }

    private static double zeroPoint(QuantizedTensor tensor, long block) {
        return tensor.scales().zeroPoints().map(zeros -> zeros.get(block)).orElse(0.0);
    }

    private static boolean differ(double x, double y) {
        return x != y && !(Double.isNaN(x) && Double.isNaN(y));
    }
}
