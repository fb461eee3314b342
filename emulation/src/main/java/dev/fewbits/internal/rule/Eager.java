package dev.fewbits.internal.rule;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;

/** The arithmetic of eager PyTorch: each operation is done in f32 and rounded to the tensor's type. */
public final class Eager {
    private Eager() {}

    /** The source's own format where that is bf16 or f16, and otherwise f32. */
    static FloatFormat typeOf(Format source) {
        return source.equals(Formats.BF16) || source.equals(Formats.F16) ? (FloatFormat) source : Formats.F32;
    }

    public static float round(FloatFormat type, float value) {
        if (type.bits() == Float.SIZE) {
            return value;
        }
        return (float) type.decode(type.encode(value, Rounding.NEAREST_EVEN, Overflow.NON_FINITE));
    }
}
