package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.IntFormat;
import java.util.List;

/** Confuses two's complement, unsigned and offset codes. */
final class Signedness extends KnownFault {

    Signedness() {
        super(
                "signedness",
                "Agree on two's complement, unsigned or offset codes, and extend the sign when unpacking.",
                "Set every code to -1: it acts as a positive number.");
    }

    @Override
    void inGemm(Variants variants) {
        for (int bits : new int[] {4, Byte.SIZE}) {
            for (Format reading : integerReadings(bits)) {
                variants.rare()
                        .onOperands(
                                side -> CodeFormats.isWhole(side.format())
                                        && side.format().bits() == bits
                                        && !side.format().equals(reading),
                                "the codes of {} are read as " + reading,
                                side -> side.withFormat(reading));
            }
        }
    }

    @Override
    void inQuantizer(QuantizerDump dump, Forms forms) {
        Format format = dump.scheme().format();
        if (CodeFormats.isWhole(format) && format.min() < 0) {
            forms.encoding(
                    "the top bit of each code is flipped, as between two's complement and an offset",
                    encoding -> encoding.withFinish((code, _) -> code ^ (1L << (format.bits() - 1))));
        }
    }

    /** Two's complement, unsigned, and offset by half the range. */
    private static List<Format> integerReadings(int bits) {
        return List.of(IntFormat.signed(bits), IntFormat.unsigned(bits), IntFormat.biased(bits, 1 << (bits - 1)));
    }
}
