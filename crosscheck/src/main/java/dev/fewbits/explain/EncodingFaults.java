package dev.fewbits.explain;

import dev.fewbits.explain.QuantizerFaults.Forms;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Rounding;
import dev.fewbits.quant.Scheme;
import java.util.function.DoubleUnaryOperator;

/** Faults in how a quantization kernel makes and stores its codes. */
final class EncodingFaults {
    private static final int NEGATIVE_ZERO = 0x80;

    private EncodingFaults() {}

    static void deadTiles(QuantizerDump dump, Forms forms) {
        for (Markers markers : Markers.in(dump::code, dump.rows, dump.columns)) {
            forms.add("among the codes, " + markers.describe(), replay -> replay.losing(markers::covers));
        }
    }

    static void fnuzOcpMixup(QuantizerDump dump, Forms forms) {
        Format format = dump.scheme().format();
        if (!CodeFaults.isFp8(format)) {
            return;
        }
        Format twin = CodeFaults.twin(format);
        forms.encoding(
                "the codes are " + twin + ", under scales that are right for " + format,
                encoding -> encoding.withFormat(twin));
        String options = dump.scheme().definition().substring(format.name().length());
        for (String max : new String[] {"", "/max=224"}) {
            ScaleFindingFaults.ifPossible(() -> Scheme.parse(twin + options.replaceAll("/max=[^/]*", "") + max))
                    .ifPresent(other ->
                            forms.add("codes and scales are those of " + other, replay -> replay.withScheme(other)));
        }
    }

    static void byte80(QuantizerDump dump, Forms forms) {
        if (CodeFaults.isFp8(dump.scheme().format())
                && CodeFaults.isFnuz(dump.scheme().format())) {
            forms.encoding(
                    "a negative value that rounds to zero gets the byte 0x80, which is NaN",
                    encoding -> encoding.withFinish(
                            (code, scaled) -> code == 0 && Math.copySign(1, scaled) < 0 ? NEGATIVE_ZERO : code));
        }
    }

    static void nibbleOrder(QuantizerDump dump, Forms forms) {
        if (dump.scheme().format().bits() == 4) {
            Reorderings.nibbles()
                    .forEach(order -> forms.add(
                            "the 4-bit codes are " + order.name(), replay -> replay.withSource(order::source)));
        }
    }

    static void signedness(QuantizerDump dump, Forms forms) {
        Format format = dump.scheme().format();
        if (CodeFaults.isWhole(format) && format.min() < 0) {
            forms.encoding(
                    "the top bit of each code is flipped, as between two's complement and an offset",
                    encoding -> encoding.withFinish((code, _) -> code ^ (1L << (format.bits() - 1))));
        }
    }

    static void subnormalsFlushed(QuantizerDump dump, Forms forms) {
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

    static void truncation(QuantizerDump dump, Forms forms) {
        if (dump.scheme().rounding() != Rounding.TOWARD_ZERO) {
            forms.encoding("elements are cut toward zero", encoding -> encoding.withRounding(Rounding.TOWARD_ZERO));
        }
        forms.encoding("elements are rounded down", encoding -> encoding.withRounding(Rounding.DOWN));
    }

    static void doubleRounding(QuantizerDump dump, Forms forms) {
        for (FloatFormat half : SumFaults.HALVES) {
            DoubleUnaryOperator rounding = Decoding.rounding(half, Rounding.NEAREST_EVEN);
            forms.encoding(
                    "the scaled value is rounded to " + half + " first", encoding -> encoding.withNarrowing(rounding));
            if (!dump.input.format().equals(half)) {
                forms.add("the input is rounded to " + half + " first", replay -> replay.withInput(rounding));
            }
        }
        if (dump.input.format().bits() == Short.SIZE) {
            for (String option : new String[] {"work=source", "work=eager"}) {
                ScaleFindingFaults.under(dump, option, "steps are rounded to " + dump.input.format(), forms);
            }
        }
    }

    static void tieRule(QuantizerDump dump, Forms forms) {
        boolean even = dump.scheme().rounding() == Rounding.NEAREST_EVEN;
        forms.encoding(
                "ties go " + (even ? "away from zero" : "to the even code"),
                encoding -> encoding.withRounding(even ? Rounding.NEAREST_AWAY : Rounding.NEAREST_EVEN));
        forms.encoding("ties go toward zero", encoding -> encoding.withNarrowing(value -> Math.nextAfter(value, 0)));
        forms.encoding("ties go up", encoding -> encoding.withNarrowing(Math::nextUp));
    }

    static void unsaturatedCast(QuantizerDump dump, Forms forms) {
        Format format = dump.scheme().format();
        if (format instanceof FloatFormat floats ? floats.hasNaN() : CodeFaults.isWhole(format)) {
            forms.encoding(
                    "values beyond the range "
                            + (CodeFaults.isWhole(format) ? "wrap around" : "become NaN or infinite"),
                    encoding -> encoding.withLimit(Double.POSITIVE_INFINITY));
        }
    }

    static void zeroBlock(QuantizerDump dump, Forms forms) {
        if (!dump.hasGivenScales()) {
            forms.add("all-zero blocks decode to NaN", QuantizerReplay::withNaNForZeroBlocks);
        }
    }
}
