package dev.fewbits.explain;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.LongToDoubleFunction;

/** Faults in what a GEMM kernel takes a code to mean. */
final class CodeFaults {
    private static final Map<Format, Format> TWINS = Map.of(
            Formats.E4M3FN, Formats.E4M3FNUZ,
            Formats.E4M3FNUZ, Formats.E4M3FN,
            Formats.E5M2, Formats.E5M2FNUZ,
            Formats.E5M2FNUZ, Formats.E5M2);
    private static final int SIGN = 0x80;
    private static final int OCP_NAN = 0x7F;

    private CodeFaults() {}

    static boolean isFp8(Format format) {
        return TWINS.containsKey(format);
    }

    static boolean isFnuz(Format format) {
        return format instanceof FloatFormat floats && floats.specials() == FloatFormat.Specials.FNUZ;
    }

    /** The FNUZ format for an OCP one, and the reverse. */
    static Format twin(Format format) {
        return Objects.requireNonNull(TWINS.get(format));
    }

    static void fnuzOcpMixup(Variants variants) {
        for (boolean fnuz : new boolean[] {false, true}) {
            String reading = "the " + (fnuz ? "FNUZ" : "OCP") + " bytes of {} are read as " + (fnuz ? "OCP" : "FNUZ");
            variants.onOperands(
                    side -> isFp8(side.format()) && isFnuz(side.format()) == fnuz,
                    reading + ", which " + (fnuz ? "doubles" : "halves") + " them",
                    side -> side.withFormat(twin(side.format())));
            variants.onOperands(
                    side -> isFp8(side.format()) && isFnuz(side.format()) == fnuz,
                    reading + ", with zero for those that are not finite there",
                    CodeFaults::asFiniteTwin);
        }
        for (float gain : new float[] {0.5f, 2}) {
            variants.onOperands(
                    side -> isFp8(side.format()),
                    "the values of {} are " + (gain < 1 ? "halved" : "doubled")
                            + ", as by the other FP8 bias or a scale that a conversion adjusted wrongly",
                    side -> side.withScaling(scaling -> scaling.times(gain)));
        }
        if (isFp8(variants.a().format())
                && isFp8(variants.b().format())
                && isFnuz(variants.a().format()) != isFnuz(variants.b().format())) {
            variants.add(
                    "the FNUZ operand is read as OCP, and the OCP one as FNUZ",
                    replay -> replay.withSides(
                            replay.a().withFormat(twin(variants.a().format())),
                            replay.b().withFormat(twin(variants.b().format()))));
        }
    }

    private static Side asFiniteTwin(Side side) {
        Format twin = twin(side.format());
        LongToDoubleFunction decode = Decoding.of(twin);
        return side.withFormat(twin).withEachCode(code -> Double.isFinite(decode.applyAsDouble(code)) ? code : 0);
    }

    static void byte80(Variants variants) {
        variants.onOperands(
                side -> isFp8(side.format()) && !isFnuz(side.format()),
                "the byte 0x80 in {}, which is -0, is read as FNUZ's NaN",
                side -> side.withEachCode(code -> code == SIGN ? (isFnuz(side.format()) ? SIGN : OCP_NAN) : code));
        variants.onOperands(
                side -> isFp8(side.format()) && isFnuz(side.format()),
                "the byte 0x80 in {}, which is NaN, is read as zero",
                side -> side.withEachCode(code -> code == SIGN ? 0 : code));
    }

    static void subnormalsFlushed(Variants variants) {
        variants.rare()
                .onOperands(
                        side -> side.format() instanceof FloatFormat,
                        "the subnormal elements of {} are read as zero",
                        side -> {
                            double least = Math.scalb(1.0, ((FloatFormat) side.format()).minExponent());
                            LongToDoubleFunction decode = Decoding.of(side.format());
                            return side.withEachCode(code ->
                                    Math.abs(decode.applyAsDouble(Integer.toUnsignedLong(code))) < least ? 0 : code);
                        });
    }

    static boolean isWhole(Format format) {
        return format instanceof IntFormat integers && integers.fractionBits() == 0 && format.bits() <= Byte.SIZE;
    }

    /** Two's complement, unsigned, and offset by half the range. */
    static List<Format> integerReadings(int bits) {
        return List.of(IntFormat.signed(bits), IntFormat.unsigned(bits), IntFormat.biased(bits, 1 << (bits - 1)));
    }

    static void signedness(Variants variants) {
        for (int bits : new int[] {4, Byte.SIZE}) {
            for (Format reading : integerReadings(bits)) {
                variants.rare()
                        .onOperands(
                                side -> isWhole(side.format())
                                        && side.format().bits() == bits
                                        && !side.format().equals(reading),
                                "the codes of {} are read as " + reading,
                                side -> side.withFormat(reading));
            }
        }
    }

    static void zeroPointOffByOne(Variants variants) {
        for (int shift : new int[] {1, -1}) {
            String detail = "the zero points of {} are read one too " + (shift > 0 ? "high" : "low");
            variants.onOperands(
                    side -> isWhole(side.format()),
                    detail,
                    side -> side.withScaling(scaling -> scaling.withEachZero(zero -> zero + shift)));
            variants.rare()
                    .onOperands(
                            CodeFaults::storesZeroPoints,
                            detail + ", but kept within the range of the codes",
                            side -> side.withScaling(scaling -> scaling.withEachZero(zero -> Math.clamp(
                                    zero + shift,
                                    side.format().min(),
                                    side.format().max()))));
            variants.rare()
                    .onOperands(
                            CodeFaults::storesZeroPoints,
                            detail + ", and wrap at the end of their range",
                            side -> side.withScaling(
                                    scaling -> scaling.withEachZero(zero -> wrapped(zero + shift, side.format()))));
        }
        if (isWhole(variants.a().format()) && isWhole(variants.b().format())) {
            for (int shift : new int[] {1, -1}) {
                variants.rare()
                        .add(
                                "the zero points of A and of B are read one off, in opposite directions",
                                replay -> replay.withSides(
                                        replay.a().withScaling(scaling -> scaling.withEachZero(zero -> zero + shift)),
                                        replay.b().withScaling(scaling -> scaling.withEachZero(zero -> zero - shift))));
            }
        }
    }

    static double wrapped(double integer, Format format) {
        return format.min() + Math.floorMod((long) (integer - format.min()), 1L << format.bits());
    }

    static void zeroPointWrap(Variants variants) {
        for (boolean lowest : new boolean[] {true, false}) {
            for (int less : new int[] {0, 1}) {
                variants.rareIf(!lowest)
                        .onOperands(
                                CodeFaults::storesZeroPoints,
                                "the " + (lowest ? "lowest" : "highest") + " zero point of {} is read "
                                        + (less == 0 ? "as one beyond" : "as") + " the other end of its range",
                                side -> {
                                    Format format = side.format();
                                    double end = lowest ? format.min() : format.max();
                                    double jump = (lowest ? 1 : -1) * ((1 << format.bits()) - less);
                                    return side.withScaling(
                                            scaling -> scaling.withEachZero(zero -> zero == end ? zero + jump : zero));
                                });
            }
        }
    }

    private static boolean storesZeroPoints(Side side) {
        return isWhole(side.format()) && side.scaling().zeroPoint() == ZeroPoint.INT;
    }
}
