package dev.fewbits.cli.options;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Quantize;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.gemm.GroupEnds;
import dev.fewbits.gemm.Operand;
import dev.fewbits.layout.TensorLayout;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * What the user said about one operand.
 *
 * @param side {@code a} or {@code b}, as in the options' names; empty for a quantizer's output
 */
public record OperandDescription(
        String side,
        @Nullable Scheme scheme,
        @Nullable String scale,
        @Nullable String zeroPoint,
        @Nullable String tensorScale,
        @Nullable String groupIndex,
        boolean transposed,
        TensorLayout layout,
        TensorLayout scaleLayout) {

    /** Opens the operand that {@code tensor} names. It is valid while {@code files} is open. */
    public Operand open(String tensor, OpenTensors files, Backend backend) {
        return named(tensor, () -> {
            Operand stored = asStored(
                    files.entry(tensor),
                    whole -> whole,
                    (stated, values) -> Operand.of(backend.run(Quantize.of(values, stated))),
                    (stated, codes) -> Operand.of(
                            QuantizedTensor.of(stated, codes, withTensorScale(scales(stated, codes, files), files))));
            return transposed ? stored.transposed() : stored;
        });
    }

    /** Likewise for each group of a grouped GEMM, whose groups cut K or else the rows. */
    public List<Operand> open(String tensor, GroupEnds ends, boolean cutsK, OpenTensors files) {
        int axis = cutsK == transposed ? 0 : 1;
        return named(
                tensor,
                () -> asStored(
                                files.entry(tensor),
                                whole -> ends.cut(whole, axis),
                                (stated, values) -> ends.quantize(stated, values, axis),
                                (stated, codes) -> ends.cut(
                                        stated,
                                        codes,
                                        scales(stated, codes, files),
                                        tensorScale == null ? null : files.tensorOrNumber(tensorScale),
                                        axis))
                        .stream()
                        .map(group -> transposed ? group.transposed() : group)
                        .toList());
    }

    private <T> T named(String tensor, Supplier<T> opening) {
        try {
            return opening.get();
        } catch (BadInputException e) {
            throw new BadInputException(
                    (side.isEmpty() ? "CODES" : "operand " + side.toUpperCase(Locale.ROOT)) + " (" + tensor + "): "
                            + e.getMessage(),
                    e);
        }
    }

    /** Hands the entry to the function for what it holds: a whole operand, values to quantize, or codes without their scales. */
    private <T> T asStored(
            Entry entry,
            Function<Operand, T> whole,
            BiFunction<Scheme, Tensor, T> values,
            BiFunction<Scheme, Tensor, T> codes) {
        if (scale == null && (zeroPoint != null || tensorScale != null || groupIndex != null)) {
            throw new BadInputException("zero points, a tensor scale and a group index go with " + option("scale"));
        }
        if (scale == null && scaleLayout != TensorLayout.ROW_MAJOR) {
            throw new BadInputException(option("scale-layout") + " goes with " + option("scale"));
        }
        if (entry.isQuantized()) {
            if (layout != TensorLayout.ROW_MAJOR) {
                throw new BadInputException("it is stored as " + entry.type() + ", whose order is known: drop "
                        + option("layout") + ", or name its codes as FILE#NAME::FORMAT and its scales apart");
            }
            if (scale != null
                    || (scheme != null && !entry.scheme().orElseThrow().equals(scheme))) {
                throw new BadInputException("it is stored as " + entry.type() + " and carries its scales: drop "
                        + option(scale != null ? "scale" : "scheme"));
            }
            return whole.apply(Operand.of(entry.quantized(Tensor.HEAP)));
        }
        if (scheme == null) {
            if (scale != null) {
                throw new BadInputException(option("scale") + " needs " + option("scheme")
                        + " to say which elements share a scale, such as " + entry.type() + "/row");
            }
            return whole.apply(Operand.of(inOrder(entry.tensor())));
        }
        if (scale != null && tensorScale == null && scheme.scaleRule().isTwoLevel()) {
            throw new BadInputException(scheme + " has an outer scale too: give it with " + option("tensor-scale")
                    + ", or write " + scheme + "/levels=1 if there is none");
        }
        if (scale != null) {
            return codes.apply(scheme, inOrder(codes(entry, scheme)));
        }
        if (!(entry.format().orElse(null) instanceof FloatFormat floats) || floats.bits() <= Byte.SIZE) {
            throw new BadInputException(
                    "it holds " + entry.type() + " codes, not values to quantize: give their scales with "
                            + option("scale") + ", or drop " + option("scheme") + " for a scale of 1");
        }
        return values.apply(scheme, inOrder(entry.tensor()));
    }

    private Tensor inOrder(Tensor elements) {
        return layout.undo(elements, elements.shape());
    }

    // Row-major scales keep their shape, which is then checked against the grid.
    private Tensor perBlock(Tensor stored, long[] grid) {
        return scaleLayout == TensorLayout.ROW_MAJOR ? stored : scaleLayout.undo(stored, grid);
    }

    // Integers are a usual container for any codes; floats of another format are a mistake that would go unnoticed.
    private Tensor codes(Entry entry, Scheme stated) {
        Format stored = entry.format().orElse(stated.format());
        if (!stored.equals(stated.format()) && !(stored instanceof IntFormat)) {
            throw new BadInputException("it holds " + stored + ", but " + option("scale") + " says that it holds the "
                    + stated.format() + " codes of " + stated + ". Drop " + option("scale")
                    + " to quantize it, or write FILE::"
                    + stated.format() + " to read its bytes as those codes");
        }
        return entry.codes(stated.format());
    }

    private Scales withTensorScale(Scales scales, OpenTensors files) {
        if (tensorScale == null) {
            return scales;
        }
        Tensor outer = files.tensorOrNumber(tensorScale);
        if (outer.size() != 1) {
            throw new BadInputException(option("tensor-scale") + " takes one number, not " + outer);
        }
        return scales.withTensorScale((float) outer.get(0));
    }

    private Scales scales(Scheme stated, Tensor codes, OpenTensors files) {
        long[] grid = stated.grid(codes.shape()).shape();
        Scales scales = Scales.of(perBlock(files.tensorOrNumber(Objects.requireNonNull(scale)), grid));
        if (zeroPoint != null) {
            scales = scales.withZeroPoints(perBlock(files.tensorOrNumber(zeroPoint), grid));
        }
        if (groupIndex != null) {
            Tensor index = files.entry(groupIndex).tensor();
            if (!(index.format() instanceof IntFormat)) {
                throw new BadInputException(option("g-idx") + " takes integers, not " + index);
            }
            scales = scales.withGroupIndex(LongStream.range(0, index.size())
                    .mapToInt(i -> (int) index.get(i))
                    .toArray());
        }
        return scales;
    }

    private String option(String name) {
        return "--" + (side.isEmpty() ? "" : side + "-") + name;
    }
}
