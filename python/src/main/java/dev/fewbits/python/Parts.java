package dev.fewbits.python;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.gemm.GroupEnds;
import dev.fewbits.gemm.Operand;
import dev.fewbits.layout.TensorLayout;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;

/** An argument that is a plain array, or else the parts of a quantized one under the names {@code NAME.PART}. */
record Parts(Arguments arguments, String name) {
    boolean isQuantized() {
        return arguments.option(name + ".scheme").isPresent();
    }

    Operand operand() {
        return isQuantized() ? Operand.of(quantized()) : Operand.of(arguments.tensor(name));
    }

    /** A kernel's own scales may be laid out group by group. Those of {@code quantize} describe the whole. */
    List<Operand> groups(GroupEnds ends, int axis) {
        if (arguments.option(name + ".wrapped").isEmpty()) {
            return ends.cut(operand(), axis);
        }
        Tensor codes = codes();
        return ends.cut(scheme(), codes, scales(codes), part("tensor_scale").orElse(null), axis);
    }

    QuantizedTensor quantized() {
        Tensor codes = codes();
        Scales scales = scales(codes);
        Optional<Tensor> outer = part("tensor_scale");
        if (outer.isPresent()) {
            if (outer.get().size() != 1) {
                throw new BadInputException("tensor_scale is one number, not " + outer.get());
            }
            scales = scales.withTensorScale((float) outer.get().get(0));
        }
        return QuantizedTensor.of(scheme(), codes, scales);
    }

    int rank() {
        return arguments.tensor(isQuantized() ? name + ".codes" : name).rank();
    }

    Tensor codes() {
        Tensor stored = arguments.tensor(name + ".codes");
        if (stored.rank() == 0 && arguments.option(name + ".wrapped").isPresent()) {
            throw new BadInputException("the codes are a scalar: give them the shape [1]");
        }
        long fitting =
                stored.columns() * stored.format().bits() / scheme().format().bits();
        long columns =
                arguments.option(name + ".columns").map(Long::parseLong).orElse(stored.rank() == 0 ? 1 : fitting);
        Tensor codes = readAs(scheme().format(), stored, columns);
        return layout("layout").map(order -> order.undo(codes, codes.shape())).orElse(codes);
    }

    // Integers are a usual container for any codes; floats of another format are a mistake that would go unnoticed.
    private static Tensor readAs(Format format, Tensor stored, long columns) {
        if (!stored.format().equals(format) && !(stored.format() instanceof IntFormat)) {
            throw new BadInputException("the codes are " + stored.format() + ", but the scheme's are " + format
                    + ": correct the scheme, or view them as uint8 to have their bytes read as " + format);
        }
        long[] shape = stored.shape();
        if (shape.length > 0) {
            shape[shape.length - 1] = columns;
        }
        if (columns >= 0 && Packing.rowBytes(format, columns) == Packing.rowBytes(stored.format(), stored.columns())) {
            return Tensor.of(format, stored.data(), shape);
        }
        if (columns == stored.columns() && stored.format().bits() == Byte.SIZE && format.bits() < Byte.SIZE) {
            return Arguments.packed(stored, format);
        }
        throw new BadInputException(
                stored + " cannot hold " + format + " codes of the shape " + Arrays.toString(shape));
    }

    private Scales scales(Tensor codes) {
        Scales scales = Scales.of(perBlock(arguments.tensor(name + ".scales"), codes));
        scales = part("zero_points")
                .map(zeros -> perBlock(zeros, codes))
                .map(scales::withZeroPoints)
                .orElse(scales);
        return part("group_index")
                .map(Parts::wholeNumbers)
                .map(scales::withGroupIndex)
                .orElse(scales);
    }

    private static int[] wholeNumbers(Tensor index) {
        return LongStream.range(0, index.size())
                .mapToDouble(index::get)
                .mapToInt(group -> {
                    if ((int) group != group) {
                        throw new BadInputException("group_index holds " + group + ", which is no group's number");
                    }
                    return (int) group;
                })
                .toArray();
    }

    // Row-major scales keep their shape, which is then checked against the grid.
    private Tensor perBlock(Tensor stored, Tensor codes) {
        return layout("scale_layout")
                .map(order -> order.undo(stored, scheme().grid(codes.shape()).shape()))
                .orElse(stored);
    }

    private Optional<TensorLayout> layout(String part) {
        return arguments
                .option(name + "." + part)
                .map(TensorLayout::parse)
                .filter(order -> order != TensorLayout.ROW_MAJOR);
    }

    private Optional<Tensor> part(String part) {
        return arguments.optionalTensor(name + "." + part);
    }

    private Scheme scheme() {
        return arguments.scheme(name + ".scheme").orElseThrow();
    }
}
