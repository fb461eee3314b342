package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.formats.Rounding;

/** Breaks ties another way. */
final class TieRule extends KnownFault {

    TieRule() {
        super("tie-rule", "Round ties to the even code.", "Quantize only midpoints: every other one is off by a code.");
    }

    /** The bound covers either neighbour of a midpoint, so this shows only where sums are known to be exact. */
    @Override
    void inGemm(Variants variants) {
        if (variants.dump.type.bits() == Short.SIZE) {
            variants.rare()
                    .add(
                            "results at a midpoint are rounded away from zero",
                            replay -> replay.withRounding(variants.dump.type, Rounding.NEAREST_AWAY));
        }
    }

    @Override
    void inQuantizer(QuantizerDump dump, Forms forms) {
        boolean even = dump.scheme().rounding() == Rounding.NEAREST_EVEN;
        forms.encoding(
                "ties go " + (even ? "away from zero" : "to the even code"),
                encoding -> encoding.withRounding(even ? Rounding.NEAREST_AWAY : Rounding.NEAREST_EVEN));
        forms.encoding("ties go toward zero", encoding -> encoding.withNarrowing(value -> Math.nextAfter(value, 0)));
        forms.encoding("ties go up", encoding -> encoding.withNarrowing(Math::nextUp));
    }
}
