package dev.fewbits.explain.internal.faults;

import dev.fewbits.formats.Format;

/** Wraps a zero point at the end of its range. */
final class ZeroPointWrap extends KnownFault {

    ZeroPointWrap() {
        super(
                "zero-point-wrap",
                "A zero point of 0, stored less one, wraps around: mask after adding the one, or store it as it is.",
                "Keep the zero points off the ends of their range: the fault goes.");
    }

    @Override
    void inGemm(Variants variants) {
        for (boolean lowest : new boolean[] {true, false}) {
            for (int less : new int[] {0, 1}) {
                variants.rareIf(!lowest)
                        .onOperands(
                                CodeFormats::storesZeroPoints,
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
}
