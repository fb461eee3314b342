package dev.fewbits.explain.internal.quantizer;

import dev.fewbits.formats.Codebook;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.quant.Scheme;
import java.util.function.DoubleUnaryOperator;

/**
 * How a quantization kernel turns a scaled value into a code.
 *
 * @param narrowing what becomes of the scaled value before it is rounded
 * @param limit where float elements saturate; infinite if nothing does
 */
public record Encoding(Format format, DoubleUnaryOperator narrowing, Rounding rounding, double limit, Finish finish) {
    /** A last change to a code, which may look at the scaled value. */
    public interface Finish {
        long of(long code, double scaled);
    }

    public static Encoding of(Scheme scheme) {
        boolean saturates = scheme.overflow() == Overflow.SATURATE || scheme.format() instanceof IntFormat;
        return new Encoding(
                scheme.format(),
                DoubleUnaryOperator.identity(),
                scheme.rounding(),
                saturates ? scheme.scaleRule().limit() : Double.POSITIVE_INFINITY,
                (code, _) -> code);
    }

    public Encoding withFormat(Format other) {
        return new Encoding(other, narrowing, rounding, limit, finish);
    }

    public Encoding withNarrowing(DoubleUnaryOperator more) {
        return new Encoding(format, narrowing.andThen(more), rounding, limit, finish);
    }

    public Encoding withRounding(Rounding other) {
        return new Encoding(format, narrowing, other, limit, finish);
    }

    public Encoding withLimit(double other) {
        return new Encoding(format, narrowing, rounding, other, finish);
    }

    public Encoding withFinish(Finish more) {
        return new Encoding(
                format, narrowing, rounding, limit, (code, scaled) -> more.of(finish.of(code, scaled), scaled));
    }

    /**
     * The code, or −1 if the format has none.
     *
     * @param origin the element that a scaled value of zero gets
     * @param draw what decides stochastic rounding
     */
    public long code(double scaled, double origin, double draw) {
        double value = narrowing.applyAsDouble(scaled);
        if (Double.isNaN(value)) {
            return -1;
        }
        if (format instanceof IntFormat) {
            double element = (rounding.toInteger(value / format.minPositive(), draw) + origin) * format.minPositive();
            boolean wraps = Double.isInfinite(limit) && Double.isFinite(element);
            return finish.of(format.encode(wraps ? wrapped(element, format) : element), scaled);
        }
        if (format instanceof Codebook) {
            return finish.of(format.encode(value, rounding, Overflow.SATURATE, draw), scaled);
        }
        boolean saturates = Double.isFinite(limit) || !((FloatFormat) format).hasNaN();
        return finish.of(
                format.encode(
                        Math.clamp(value, -limit, limit),
                        rounding,
                        saturates ? Overflow.SATURATE : Overflow.NON_FINITE,
                        draw),
                scaled);
    }

    /** An integer brought into the range of a format, as by dropping its high bits. */
    public static double wrapped(double integer, Format format) {
        return format.min() + Math.floorMod((long) (integer - format.min()), 1L << format.bits());
    }
}
