package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Rounding;

/** Cuts where it should round. */
final class Truncation extends KnownFault {

    Truncation() {
        super(
                "truncation",
                "Round to nearest-even when narrowing; a shift or a cast to an integer cuts toward zero.",
                "Produce a value just below one that the format holds: it drops a whole step.");
    }

    @Override
    void inGemm(Variants variants) {
        for (FloatFormat half : CodeFormats.HALVES) {
            if (variants.dump.type.equals(half) || variants.dump.type.equals(Formats.F32)) {
                variants.rareIf(!variants.dump.type.equals(half))
                        .add(
                                "results are cut toward zero to " + half,
                                replay -> replay.withRounding(half, Rounding.TOWARD_ZERO));
            }
        }
    }

    @Override
    void inQuantizer(QuantizerDump dump, Forms forms) {
        if (dump.scheme().rounding() != Rounding.TOWARD_ZERO) {
            forms.encoding("elements are cut toward zero", encoding -> encoding.withRounding(Rounding.TOWARD_ZERO));
        }
        forms.encoding("elements are rounded down", encoding -> encoding.withRounding(Rounding.DOWN));
    }
}
