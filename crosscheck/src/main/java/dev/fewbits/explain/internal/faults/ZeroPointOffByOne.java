package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.Encoding;
import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.formats.Format;
import dev.fewbits.quant.ScaleRule.ZeroPoint;

/** Has zero points one too high or too low. */
final class ZeroPointOffByOne extends KnownFault {

    ZeroPointOffByOne() {
        super(
                "zero-point-off-by-one",
                "GPTQ v1 stores the zero point less one and v2 stores it as it is: add the one exactly once.",
                "Set every code to its zero point: the output is not zero.");
    }

    @Override
    void inGemm(Variants variants) {
        for (int shift : new int[] {1, -1}) {
            String detail = "the zero points of {} are read one too " + (shift > 0 ? "high" : "low");
            variants.onOperands(
                    side -> CodeFormats.isWhole(side.format()),
                    detail,
                    side -> side.withScaling(scaling -> scaling.withEachZero(zero -> zero + shift)));
            variants.rare()
                    .onOperands(
                            CodeFormats::storesZeroPoints,
                            detail + ", but kept within the range of the codes",
                            side -> side.withScaling(scaling -> scaling.withEachZero(zero -> Math.clamp(
                                    zero + shift,
                                    side.format().min(),
                                    side.format().max()))));
            variants.rare()
                    .onOperands(
                            CodeFormats::storesZeroPoints,
                            detail + ", and wrap at the end of their range",
                            side -> side.withScaling(scaling ->
                                    scaling.withEachZero(zero -> Encoding.wrapped(zero + shift, side.format()))));
        }
        if (CodeFormats.isWhole(variants.a().format())
                && CodeFormats.isWhole(variants.b().format())) {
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

    @Override
    void inQuantizer(QuantizerDump dump, Forms forms) {
        Format format = dump.scheme().format();
        for (int shift : CodeFormats.isWhole(format) ? new int[] {1, -1} : new int[0]) {
            String direction = "one too " + (shift > 0 ? "high" : "low");
            if (dump.stored.zeroPoint() == ZeroPoint.INT) {
                ScaleValues.storedOrUsed(
                        "the zero points are " + direction,
                        scaling -> scaling.withEachZero(zero -> Encoding.wrapped(zero - shift, format)),
                        forms);
            }
            forms.encoding(
                    "every code is " + direction,
                    encoding -> encoding.withFinish((code, _) -> format.encode(format.decode(code) + shift)));
        }
    }
}
