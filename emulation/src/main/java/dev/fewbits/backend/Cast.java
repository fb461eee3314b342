package dev.fewbits.backend;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.tensor.Tensor;

/**
 * Rounds every element once to another format, as {@link Format#encode(double, Rounding, Overflow, double)} does,
 * without a scale. A value that the format has no code for is refused with its index.
 *
 * @param seed the seed of {@link dev.fewbits.formats.Draws} for stochastic rounding
 */
public record Cast(Tensor source, Format format, Rounding rounding, Overflow overflow, long seed)
        implements Request<Tensor> {
    /** Nearest-even and saturating. */
    public static Cast of(Tensor source, Format format) {
        return new Cast(source, format, Rounding.NEAREST_EVEN, Overflow.SATURATE, 0);
    }

    /** Nearest-even, overflowing to infinity or NaN, as a cast does in C and NumPy. */
    public static Cast ieee(Tensor source, Format format) {
        return new Cast(source, format, Rounding.NEAREST_EVEN, Overflow.NON_FINITE, 0);
    }

    @Override
    public Class<Tensor> resultType() {
        return Tensor.class;
    }
}
