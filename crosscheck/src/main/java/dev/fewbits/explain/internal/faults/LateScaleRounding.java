package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.judge.Decoding.Cells;
import dev.fewbits.internal.judge.ScalesAsRead;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.DoubleUnaryOperator;
import java.util.function.UnaryOperator;

/** Rounds a scale after the codes were made with the unrounded one. */
final class LateScaleRounding extends KnownFault {
    private static final Map<String, DoubleUnaryOperator> TO_POWERS = new TreeMap<>(Map.of(
            "up", scale -> Math.scalb(1.0, Math.getExponent(Math.nextDown(scale)) + 1),
            "down", scale -> Math.scalb(1.0, Math.getExponent(scale)),
            "by ratio", scale -> Math.scalb(1.0, Math.getExponent(scale * Math.sqrt(2))),
            "by distance", scale -> Math.scalb(1.0, Math.getExponent(scale * 4 / 3))));

    LateScaleRounding() {
        super(
                "late-scale-rounding",
                "Round the scale first, and divide by the rounded one. To round a stored scale, quantize the values again.",
                "Quantize a block whose largest value is the format's own, which needs no rounding: the fault goes.");
    }

    @Override
    void inGemm(Variants variants) {
        TO_POWERS.forEach((way, rounding) -> variants.rare()
                .onScales(
                        scaling -> scaling.exists() && !ScaleValues.isE8m0(scaling),
                        "the scales of {} are rounded " + way + " to a power of two after the codes were made",
                        scaling -> scaling.withEachScale(rounding)));
    }

    @Override
    void inQuantizer(QuantizerDump dump, Forms forms) {
        ScaleRule rule = dump.scheme().scaleRule();
        if (dump.hasGivenScales() || rule.zeroPoint() != ZeroPoint.NONE) {
            return;
        }
        UnaryOperator<ScalesAsRead> unrounded =
                scaling -> scaling.withScales((row, column) -> Math.max(dump.amax(row, column), rule.minAmax())
                        / rule.max()
                        / rule.effectiveScale(1, scaling.outer()));
        if (rule.method().isPowerOfTwo() || !rule.scaleFormat().equals(Formats.F32)) {
            forms.add(
                    detail(rule.method().isPowerOfTwo() ? "a power of two" : rule.scaleFormat()),
                    replay -> replay.withScales(ScaleValues.AS_STORED, unrounded));
        }
        if (rule.method() == ScaleRule.Method.AMAX && rule.scaleFormat().equals(Formats.F32)) {
            TO_POWERS.values().forEach(rounding -> roundedOnlyInStorage(dump, "a power of two", rounding, forms));
            CodeFormats.HALVES.forEach(half -> roundedOnlyInStorage(dump, half, half::round, forms));
        }
    }

    /** The stored scales count as the scheme's wherever they are those, rounded. */
    private static void roundedOnlyInStorage(
            QuantizerDump dump, Object target, DoubleUnaryOperator rounding, Forms forms) {
        Cells right = dump.scalesUnder(dump.scheme()).scales();
        UnaryOperator<ScalesAsRead> undo = scaling -> scaling.withScales(
                (row, column) -> scaling.scales().at(row, column) == rounding.applyAsDouble(right.at(row, column))
                        ? right.at(row, column)
                        : Double.NaN);
        forms.add(detail(target), replay -> replay.withScales(undo, undo));
    }

    private static String detail(Object target) {
        return "the scale was rounded to " + target + " after the codes were made";
    }
}
