package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;

/** Makes NaN of values beyond the range, or wraps them. */
final class UnsaturatedCast extends KnownFault {

    UnsaturatedCast() {
        super(
                "unsaturated-cast",
                "Clamp to the format's largest value before the cast.",
                "Keep the scaled input within the format's range: the fault goes.");
    }

    @Override
    void inQuantizer(QuantizerDump dump, Forms forms) {
        Format format = dump.scheme().format();
        if (format instanceof FloatFormat floats ? floats.hasNaN() : CodeFormats.isWhole(format)) {
            forms.encoding(
                    "values beyond the range "
                            + (CodeFormats.isWhole(format) ? "wrap around" : "become NaN or infinite"),
                    encoding -> encoding.withLimit(Double.POSITIVE_INFINITY));
        }
    }
}
