package dev.fewbits.formats;

/** The refusals that float and integer formats share. */
final class Codes {
    private Codes() {}

    static void requireFits(Format format, long code) {
        if (format.bits() < Long.SIZE && code >>> format.bits() != 0) {
            throw new BadInputException(
                    code + " is no " + format + " code: its codes run from 0 to " + ((1L << format.bits()) - 1));
        }
    }

    static BadInputException noNonFiniteCode(Format format, double value) {
        if (Double.isNaN(value)) {
            return new BadInputException(format + " has no code for NaN: replace the value, or use a format with one");
        }
        return new BadInputException(value + " is outside the range of " + format + " (" + format.min() + " to "
                + format.max() + "), which has no NaN or infinity to overflow to: saturate instead");
    }
}
