package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.QuantizerDump;

/** Confuses OCP's −0 with FNUZ's NaN. */
final class Byte80 extends KnownFault {
    private static final int SIGN = 0x80;
    private static final int OCP_NAN = 0x7F;

    Byte80() {
        super(
                "byte-80",
                "0x80 is -0 in OCP and NaN in FNUZ. Write 0x00 for a negative zero in FNUZ, and decode 0x80 as NaN.",
                "Replace every byte 0x80, or every tiny negative input, by zero: the fault goes.");
    }

    @Override
    void inGemm(Variants variants) {
        variants.onOperands(
                side -> CodeFormats.isFp8(side.format()) && !CodeFormats.isFnuz(side.format()),
                "the byte 0x80 in {}, which is -0, is read as FNUZ's NaN",
                side -> side.withEachCode(
                        code -> code == SIGN ? (CodeFormats.isFnuz(side.format()) ? SIGN : OCP_NAN) : code));
        variants.onOperands(
                side -> CodeFormats.isFp8(side.format()) && CodeFormats.isFnuz(side.format()),
                "the byte 0x80 in {}, which is NaN, is read as zero",
                side -> side.withEachCode(code -> code == SIGN ? 0 : code));
    }

    @Override
    void inQuantizer(QuantizerDump dump, Forms forms) {
        if (CodeFormats.isFp8(dump.scheme().format())
                && CodeFormats.isFnuz(dump.scheme().format())) {
            forms.encoding(
                    "a negative value that rounds to zero gets the byte 0x80, which is NaN",
                    encoding -> encoding.withFinish(
                            (code, scaled) -> code == 0 && Math.copySign(1, scaled) < 0 ? SIGN : code));
        }
    }
}
