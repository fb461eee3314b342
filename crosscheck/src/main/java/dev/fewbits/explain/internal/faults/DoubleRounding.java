package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.judge.Decoding;
import dev.fewbits.internal.judge.Dump;
import dev.fewbits.internal.judge.Epilogue;
import java.util.function.DoubleUnaryOperator;

/** Rounds results, scales or scaled values to bf16 or f16 on the way. */
final class DoubleRounding extends KnownFault {

    DoubleRounding() {
        super(
                "double-rounding",
                "Round once, from f32. If the dump was only widened for saving, state the kernel's output type.",
                "Produce a value one f32 step above a midpoint: it still rounds to the even neighbour.");
    }

    @Override
    void inGemm(Variants variants) {
        Dump dump = variants.dump;
        for (Epilogue epilogue : Epilogue.unfused(dump)) {
            variants.rare()
                    .add("the product is " + epilogue.describe(dump.type), replay -> epilogue.applyTo(dump, replay));
        }
        for (FloatFormat half : CodeFormats.HALVES) {
            if (!variants.dump.type.equals(half)) {
                variants.add(
                        "results are rounded to " + half + " on their way to " + variants.dump.type,
                        replay -> replay.withRoundingThrough(half));
            }
            DoubleUnaryOperator narrowed = Decoding.rounding(half, Rounding.NEAREST_EVEN);
            variants.rare()
                    .onScales(
                            scaling -> scaling.exists() && scaling.format().equals(Formats.F32),
                            "the scales of {} are rounded to " + half + " before they are used",
                            scaling -> scaling.withEachScale(narrowed));
        }
    }

    @Override
    void inQuantizer(QuantizerDump dump, Forms forms) {
        for (FloatFormat half : CodeFormats.HALVES) {
            DoubleUnaryOperator rounding = Decoding.rounding(half, Rounding.NEAREST_EVEN);
            forms.encoding(
                    "the scaled value is rounded to " + half + " first", encoding -> encoding.withNarrowing(rounding));
            if (!dump.input.format().equals(half)) {
                forms.add("the input is rounded to " + half + " first", replay -> replay.withInput(rounding));
            }
        }
        if (dump.input.format().bits() == Short.SIZE) {
            for (String option : new String[] {"work=source", "work=eager"}) {
                OtherSchemes.under(dump, option, "steps are rounded to " + dump.input.format(), forms);
            }
        }
    }
}
