package dev.fewbits.explain;

import dev.fewbits.explain.QuantizerFaults.Forms;
import dev.fewbits.explain.Scaling.Blocks;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.layout.TensorLayout;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Optional;
import java.util.function.IntBinaryOperator;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.DoubleStream;

/** Faults in how a quantization kernel finds, uses and stores its scales and zero points. */
final class ScaleFindingFaults {
    private static final UnaryOperator<Scaling> AS_STORED = UnaryOperator.identity();

    private ScaleFindingFaults() {}

    static Optional<Scheme> ifPossible(Supplier<Scheme> scheme) {
        try {
            return Optional.of(scheme.get());
        } catch (BadInputException noSuchScheme) {
            return Optional.empty();
        }
    }

    /** Adds the form in which the kernel follows the scheme with another option. */
    static void under(QuantizerDump dump, String option, String detail, Forms forms) {
        ifPossible(() -> dump.scheme().with(option))
                .filter(other -> !other.equals(dump.scheme()))
                .ifPresent(other -> forms.add(
                        detail + ", as under " + other,
                        replay -> replay.withScheme(
                                ifPossible(() -> replay.scheme().with(option)).orElse(other))));
    }

    static void wrongMax(QuantizerDump dump, Forms forms) {
        Format format = dump.scheme().format();
        DoubleStream limits = format instanceof IntFormat
                ? DoubleStream.of(0, 0.5, 1).map(steps -> format.max() + steps * format.minPositive())
                : DoubleStream.of(format.max(), 224, 240).filter(max -> max == format.max() || max > format.max() / 4);
        limits.distinct()
                .filter(max -> max != dump.scheme().scaleRule().max())
                .mapToObj(Words::number)
                .forEach(max -> under(dump, "max=" + max, "the largest value is taken to be " + max, forms));
    }

    static void mxScaleRule(QuantizerDump dump, Forms forms) {
        if (dump.scheme().scaleRule().method().isPowerOfTwo()) {
            for (String rule : new String[] {"floor", "rceil", "even", "ceil", "even/threshold=1.75"}) {
                String option = "scale=" + rule + (rule.contains("threshold") ? "" : "/threshold=default");
                under(dump, option, "the scales follow another rule", forms);
            }
        }
    }

    static void e8m0Bias(QuantizerDump dump, Forms forms) {
        if (!ScaleValueFaults.isE8m0(dump.stored)) {
            return;
        }
        for (int shift : ScaleValueFaults.biasErrors(dump.scheme().format())) {
            UnaryOperator<Scaling> undo = scaling -> scaling.withEachScale(scale -> Math.scalb(scale, -shift));
            storedOrUsed(
                    "the scale bytes are " + Math.abs(shift) + " too " + (shift > 0 ? "high" : "low"), undo, forms);
        }
    }

    private static void storedOrUsed(String detail, UnaryOperator<Scaling> undo, Forms forms) {
        forms.add(detail + ", and the codes right", replay -> replay.withScales(undo, undo));
        forms.add(detail + ", and the codes follow them", replay -> replay.withScales(undo, AS_STORED));
    }

    static void e8m0ByteZero(QuantizerDump dump, Forms forms) {
        if (ScaleValueFaults.isE8m0(dump.stored)) {
            UnaryOperator<Scaling> one =
                    scaling -> scaling.withEachScale(scale -> scale == Formats.E8M0.minPositive() ? 1 : scale);
            forms.add("blocks with the scale byte 0 become zero", replay -> replay.withScales(AS_STORED, one));
        }
    }

    static void skipped(QuantizerDump dump, Forms forms) {
        forms.add(
                "the input is cast without being scaled",
                replay -> replay.withScales(
                        AS_STORED, scaling -> scaling.withEachScale(_ -> 1).withOuter(1)));
        if (dump.stored.isTwoLevel()) {
            forms.add(
                    "the input is not divided by the tensor scale",
                    replay -> replay.withScales(AS_STORED, scaling -> scaling.withOuter(1)));
        }
    }

    static void inverted(QuantizerDump dump, Forms forms) {
        UnaryOperator<Scaling> reciprocal = scaling -> scaling.withEachScale(scale -> (float) (1 / scale));
        forms.add("the input is multiplied by the scale", replay -> replay.withScales(AS_STORED, reciprocal));
        forms.add("the reciprocal of the scale is stored", replay -> replay.withScales(reciprocal, reciprocal));
        if (dump.stored.isTwoLevel()) {
            UnaryOperator<Scaling> outer = scaling -> scaling.withOuter(1 / scaling.outer());
            forms.add("the reciprocal of the tensor scale is stored", replay -> replay.withScales(outer, outer));
        }
    }

    static void transposed(QuantizerDump dump, Forms forms) {
        Blocks blocks = dump.stored.blocks();
        if (blocks.isGrid()) {
            storedAs("column-major", blocks::columnMajorPosition, dump, forms);
            storedAs("with rows and columns exchanged", blocks::positionIfColumnMajor, dump, forms);
        }
    }

    static void swizzled(QuantizerDump dump, Forms forms) {
        Blocks blocks = dump.stored.blocks();
        for (TensorLayout layout : Reorderings.SWIZZLES) {
            Tensor places = Reorderings.unswizzled(layout, blocks.rows(), blocks.columns());
            IntBinaryOperator place = (row, column) ->
                    (int) places.code((long) row * blocks.columns() + column) - Reorderings.FIRST_POSITION;
            // Otherwise the buffer would be longer than the one at hand.
            if (place.applyAsInt(blocks.rows() - 1, blocks.columns() - 1) < blocks.size()) {
                storedAs("as " + layout, place, dump, forms);
            }
        }
    }

    private static void storedAs(String order, IntBinaryOperator place, QuantizerDump dump, Forms forms) {
        for (boolean zerosToo : new boolean[] {false, true}) {
            if (!zerosToo || dump.stored.zeroPoint() != ZeroPoint.NONE) {
                UnaryOperator<Scaling> undo = scaling -> scaling.reordered(place, 0, zerosToo);
                forms.add(
                        "the scales " + (zerosToo ? "and zero points " : "") + "are stored " + order,
                        replay -> replay.withScales(undo, undo));
            }
        }
    }

    static void zeroPointOffByOne(QuantizerDump dump, Forms forms) {
        Format format = dump.scheme().format();
        for (int shift : CodeFaults.isWhole(format) ? new int[] {1, -1} : new int[0]) {
            String direction = "one too " + (shift > 0 ? "high" : "low");
            if (dump.stored.zeroPoint() == ZeroPoint.INT) {
                storedOrUsed(
                        "the zero points are " + direction,
                        scaling -> scaling.withEachZero(zero -> CodeFaults.wrapped(zero - shift, format)),
                        forms);
            }
            forms.encoding(
                    "every code is " + direction,
                    encoding -> encoding.withFinish((code, _) -> format.encode(format.decode(code) + shift)));
        }
    }
}
