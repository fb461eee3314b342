package dev.fewbits.internal.judge;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.DoubleUnaryOperator;
import java.util.function.LongToDoubleFunction;
import java.util.stream.IntStream;

/** Single codes to values and back, quickly enough to visit every element of a large tensor. */
public final class Decoding {
    /** The values of a matrix. */
    public interface Cells {
        double at(int row, int column);
    }

    private static final Map<Format, double[]> TABLES = new ConcurrentHashMap<>();

    private Decoding() {}

    public static LongToDoubleFunction of(Format format) {
        if (format.equals(Formats.F32)) {
            return code -> Float.intBitsToFloat((int) code);
        }
        if (format.bits() > Short.SIZE) {
            return format::decode;
        }
        double[] table = TABLES.computeIfAbsent(
                format,
                _ -> IntStream.range(0, 1 << format.bits())
                        .mapToDouble(format::decode)
                        .toArray());
        return code -> table[(int) code];
    }

    public static Cells cells(Tensor tensor) {
        LongToDoubleFunction decode = of(tensor.format());
        return (row, column) -> decode.applyAsDouble(Packing.read(tensor, row, column));
    }

    /** Rounds as a kernel's conversion does: beyond the range lies infinity. */
    public static DoubleUnaryOperator rounding(Format format, Rounding mode) {
        if (format.equals(Formats.F32) && mode == Rounding.NEAREST_EVEN) {
            return value -> (float) value;
        }
        if (format.equals(Formats.F16) && mode == Rounding.NEAREST_EVEN) {
            return value -> Float.float16ToFloat(Float.floatToFloat16(toOdd(value)));
        }
        if (format.equals(Formats.BF16) && mode == Rounding.NEAREST_EVEN) {
            return value -> {
                int bits = Float.floatToIntBits(toOdd(value));
                return Float.intBitsToFloat((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000);
            };
        }
        LongToDoubleFunction decode = of(format);
        return value -> decode.applyAsDouble(format.encode(value, mode, Overflow.NON_FINITE));
    }

    /** The odd neighbour in f32, from which a narrower type is reached as if in one rounding. */
    private static float toOdd(double value) {
        float nearest = (float) value;
        if (nearest == value || Double.isNaN(value)) {
            return nearest;
        }
        int bits = Float.floatToRawIntBits(nearest);
        return Float.intBitsToFloat((Math.abs(nearest) > Math.abs(value) ? bits - 1 : bits) | 1);
    }
}
