package dev.fewbits.explain.internal.faults;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.internal.judge.OperandAsRead;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** What the faults need to know about the formats of codes. */
public final class CodeFormats {
    private static final Map<Format, Format> TWINS = Map.of(
            Formats.E4M3FN, Formats.E4M3FNUZ,
            Formats.E4M3FNUZ, Formats.E4M3FN,
            Formats.E5M2, Formats.E5M2FNUZ,
            Formats.E5M2FNUZ, Formats.E5M2);
    public static final List<FloatFormat> HALVES = List.of(Formats.BF16, Formats.F16);

    private CodeFormats() {}

    public static boolean isFp8(Format format) {
        return TWINS.containsKey(format);
    }

    static boolean isFnuz(Format format) {
        return format instanceof FloatFormat floats && floats.specials() == FloatFormat.Specials.FNUZ;
    }

    /** The FNUZ format for an OCP one, and the reverse. */
    public static Format twin(Format format) {
        return Objects.requireNonNull(TWINS.get(format));
    }

    static boolean isWhole(Format format) {
        return format instanceof IntFormat integers && integers.fractionBits() == 0 && format.bits() <= Byte.SIZE;
    }

    static boolean storesZeroPoints(OperandAsRead side) {
        return isWhole(side.format()) && side.scaling().zeroPoint() == ZeroPoint.INT;
    }
}
