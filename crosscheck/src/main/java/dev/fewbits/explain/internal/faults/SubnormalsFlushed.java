package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.internal.judge.Decoding;
import java.util.function.LongToDoubleFunction;

/** Turns subnormal elements into zero. */
final class SubnormalsFlushed extends KnownFault {

    SubnormalsFlushed() {
        super(
                "subnormals-flushed",
                "Convert with an instruction that keeps subnormals, or switch flush-to-zero off.",
                "Use only subnormal codes: the output becomes zero.");
    }

    @Override
    void inGemm(Variants variants) {
        variants.rare()
                .onOperands(
                        side -> side.format() instanceof FloatFormat,
                        "the subnormal elements of {} are read as zero",
                        side -> {
                            double least = Math.scalb(1.0, ((FloatFormat) side.format()).minExponent());
                            LongToDoubleFunction decode = Decoding.of(side.format());
                            return side.withEachCode(code ->
                                    Math.abs(decode.applyAsDouble(Integer.toUnsignedLong(code))) < least ? 0 : code);
                        });
    }

    @Override
    void inQuantizer(QuantizerDump dump, Forms forms) {
        if (dump.scheme().format() instanceof FloatFormat format) {
            double least = Math.scalb(1.0, format.minExponent());
            forms.encoding(
                    "scaled values below the smallest normal become zero",
                    encoding -> encoding.withNarrowing(value -> Math.abs(value) < least ? 0 : value));
            forms.encoding(
                    "subnormal codes become zero",
                    encoding -> encoding.withFinish((code, _) -> Math.abs(format.decode(code)) < least ? 0 : code));
        }
    }
}
