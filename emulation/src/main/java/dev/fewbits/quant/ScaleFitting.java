package dev.fewbits.quant;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.Shapes;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;

/** Checks scales from outside against a scheme, and brings them into its stored form without changing a value. */
final class ScaleFitting {
    private ScaleFitting() {}

    static Scales fit(Scales scales, Scheme scheme, long[] shape) {
        requirePart(
                scheme,
                "zero points",
                scheme.zeroPointFormat().isPresent(),
                scales.zeroPoints().isPresent());
        requirePart(
                scheme,
                "tensor scale",
                scheme.scaleRule().isTwoLevel(),
                scales.tensorScale().isPresent());
        scales.groupIndex().ifPresent(index -> checkGroupIndex(index, scheme, shape));
        Tensor multipliers = shaped("scales", scales.multipliers(), scheme, shape);
        Format scaleFormat = scheme.scaleRule().scaleFormat();
        if (multipliers.format().equals(Formats.UINT8) && scaleFormat.bits() == Byte.SIZE) {
            multipliers = Tensor.of(scaleFormat, multipliers.data(), multipliers.shape());
        }
        Tensor zeroPoints = scales.zeroPoints()
                .map(given -> shaped("zero points", given, scheme, shape))
                .map(given ->
                        exactly("zero point", given, scheme.zeroPointFormat().orElseThrow()))
                .orElse(null);
        return new Scales(
                exactly("scale", multipliers, scaleFormat),
                zeroPoints,
                scales.tensorScale().orElse(null),
                scales.groupIndex().orElse(null));
    }

    private static void requirePart(Scheme scheme, String part, boolean needed, boolean present) {
        if (needed != present) {
            throw new BadInputException(
                    needed
                            ? scheme + " needs its " + part + " beside the scales"
                            : scheme + " has no " + part + ": leave that out, or choose a scheme that has");
        }
    }

    private static void checkGroupIndex(Tensor index, Scheme scheme, long[] shape) {
        if (!scheme.granularity().isGroup() || scheme.granularity().runsDownColumns()) {
            throw new BadInputException("a group index needs groups along the last axis, unlike " + scheme);
        }
        if (index.size() != Shapes.columns(shape)) {
            throw new BadInputException(
                    "the group index has " + index.size() + " entries for " + Shapes.columns(shape) + " columns");
        }
        long groups = scheme.grid(shape).gridColumns();
        for (long column = 0; column < index.size(); column++) {
            if (index.code(column) >= groups) {
                throw new BadInputException("the group index sends column " + column + " to group "
                        + (long) index.get(column) + ", but the groups are 0 to " + (groups - 1));
            }
        }
    }

    private static Tensor shaped(String part, Tensor given, Scheme scheme, long[] shape) {
        long[] grid = scheme.grid(shape).shape();
        if (!Shapes.equalApartFromOnes(given.shape(), grid)) {
            throw new BadInputException("the " + part + " have the shape " + Arrays.toString(given.shape()) + ", but "
                    + scheme + " on " + Arrays.toString(shape) + " needs " + Arrays.toString(grid));
        }
        return given.reshape(grid);
    }

    private static Tensor exactly(String part, Tensor given, Format format) {
        if (given.format().equals(format)) {
            return given;
        }
        Tensor converted = Tensor.allocate(format, Tensor.HEAP, given.shape());
        for (long i = 0; i < given.size(); i++) {
            double value = given.get(i);
            long code = format.encode(value);
            if (format.decode(code) != value && !Double.isNaN(value)) {
                throw new BadInputException(
                        "the " + part + " " + value + " at " + Shapes.describeIndex(given.shape(), i) + " is no "
                                + format + " value: round it first, or change the scheme's scale-format=");
            }
            Packing.write(converted, i / given.columns(), i % given.columns(), code);
        }
        return converted;
    }
}
