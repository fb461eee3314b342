package dev.fewbits.sqnr;

import dev.fewbits.quant.Scheme;

/**
 * What a scheme costs on some data, in error and in space.
 *
 * @param bitsPerWeight with scales and zero points included
 */
public record Measurement(Scheme scheme, ErrorStats errors, double bitsPerWeight) {
    /** The measurement over this data and {@code next}'s together, under this one's scheme. */
    public Measurement merge(Measurement next) {
        ErrorStats both = errors.merge(next.errors);
        double bits = bitsPerWeight * (double) errors.count() + next.bitsPerWeight * (double) next.errors.count();
        return new Measurement(scheme, both, both.count() == 0 ? bitsPerWeight : bits / (double) both.count());
    }
}
