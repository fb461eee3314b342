package dev.fewbits.quant;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.Shapes;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** Rearranges a quantized tensor's codes and scales in step. */
final class BlockCutting {
    private BlockCutting() {}

    static QuantizedTensor slice(QuantizedTensor source, int axis, long from, long to) {
        Tensor codes = source.codes().slice(axis, from, to);
        long extent = extent(source, axis);
        if (extent == Granularity.WHOLE_AXIS) {
            return rebuilt(source, codes, UnaryOperator.identity());
        }
        for (long cut : new long[] {from, to}) {
            if (cut % extent != 0 && cut != source.codes().length(axis)) {
                throw cutThroughBlock(source, axis, "position " + cut + " lies inside one");
            }
        }
        return rebuilt(source, codes, grid -> grid.slice(axis, Math.ceilDiv(from, extent), Math.ceilDiv(to, extent)));
    }

    static QuantizedTensor select(QuantizedTensor source, int axis, long[] positions) {
        Tensor codes = source.codes().select(axis, positions);
        long extent = extent(source, axis);
        if (extent == Granularity.WHOLE_AXIS) {
            return rebuilt(source, codes, UnaryOperator.identity());
        }
        long[] blocks = new long[(int) Math.ceilDiv(positions.length, extent)];
        for (int i = 0; i < positions.length; i++) {
            int block = (int) (i / extent);
            blocks[block] = positions[(int) (block * extent)] / extent;
            boolean endsEarly = i == positions.length - 1
                    && (i + 1) % extent != 0
                    && positions[i] != source.codes().length(axis) - 1;
            if (positions[i] != blocks[block] * extent + i % extent || endsEarly) {
                throw cutThroughBlock(
                        source, axis, "position " + positions[i] + " is taken without the rest of its own");
            }
        }
        return rebuilt(source, codes, grid -> grid.select(axis, blocks));
    }

    static QuantizedTensor concat(int anyAxis, List<QuantizedTensor> parts) {
        Tensor codes = Tensor.concat(
                anyAxis, parts.stream().map(QuantizedTensor::codes).toList());
        QuantizedTensor first = parts.getFirst();
        int axis = Shapes.axis(codes.shape(), anyAxis);
        long extent = extent(first, axis);
        long end = 0;
        for (QuantizedTensor part : parts) {
            requireJoinable(first, part, axis);
            end += part.codes().length(axis);
            if (extent != Granularity.WHOLE_AXIS && end % extent != 0 && end != codes.length(axis)) {
                throw cutThroughBlock(first, axis, "a part ends inside one, at position " + end);
            }
        }
        Scales kept = first.scales();
        if (extent == Granularity.WHOLE_AXIS) {
            return QuantizedTensor.of(first.scheme(), codes, kept);
        }
        Function<Function<Scales, Tensor>, Tensor> joined = part -> Tensor.concat(
                axis, parts.stream().map(QuantizedTensor::scales).map(part).toList());
        Scales scales = new Scales(
                joined.apply(Scales::multipliers),
                kept.zeroPoints().isEmpty()
                        ? null
                        : joined.apply(each -> each.zeroPoints().orElseThrow()),
                kept.tensorScale().orElse(null),
                kept.groupIndex().orElse(null));
        return QuantizedTensor.of(first.scheme(), codes, scales);
    }

    private static void requireJoinable(QuantizedTensor first, QuantizedTensor part, int axis) {
        Scales a = first.scales();
        Scales b = part.scales();
        String difference;
        if (!first.scheme().equals(part.scheme())) {
            difference = "their schemes differ";
        } else if (!a.tensorScale().equals(b.tensorScale())) {
            difference = "their tensor scales differ: " + a.tensorScale().orElseThrow() + " and "
                    + b.tensorScale().orElseThrow();
        } else if (!Scales.same(a.groupIndex().orElse(null), b.groupIndex().orElse(null))) {
            difference = "their group indices differ";
        } else if (extent(part, axis) == Granularity.WHOLE_AXIS && !a.sameBits(b)) {
            difference = "one scale would cover both along axis " + axis + ", and theirs differ";
        } else {
            return;
        }
        throw new BadInputException("cannot join " + first + " and " + part + ": " + difference
                + ". Dequantize, join and quantize again, or quantize both with the same given scales");
    }

    static QuantizedTensor transpose(QuantizedTensor source) {
        if (source.scales().groupIndex().isPresent()) {
            throw new BadInputException("cannot transpose " + source + ": its group index is tied to the last axis");
        }
        return QuantizedTensor.of(
                source.scheme().transposed(), source.codes().transpose(), moved(source.scales(), Tensor::transpose));
    }

    private static long extent(QuantizedTensor source, int axis) {
        if (source.scales().groupIndex().isPresent() && axis == source.codes().rank() - 1) {
            throw new BadInputException("cannot cut or join " + source + " along the last axis: its group index "
                    + "spreads each group over all of it. Use another axis, or dequantize first");
        }
        return source.grid().extent(axis);
    }

    private static QuantizedTensor rebuilt(QuantizedTensor source, Tensor codes, UnaryOperator<Tensor> move) {
        return QuantizedTensor.of(source.scheme(), codes, moved(source.scales(), move));
    }

    private static Scales moved(Scales scales, UnaryOperator<Tensor> move) {
        return new Scales(
                move.apply(scales.multipliers()),
                scales.zeroPoints().map(move).orElse(null),
                scales.tensorScale().orElse(null),
                scales.groupIndex().orElse(null));
    }

    private static BadInputException cutThroughBlock(QuantizedTensor source, int axis, String where) {
        long extent = source.grid().extent(axis);
        return new BadInputException("cannot cut through a block of " + source + ": blocks of " + extent
                + " along axis " + axis + " share a scale, and " + where + ". Cut at multiples of " + extent
                + ", or dequantize first");
    }
}
