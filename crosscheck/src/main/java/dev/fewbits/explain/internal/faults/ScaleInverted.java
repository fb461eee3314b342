package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.internal.judge.ScalesAsRead;
import java.util.function.UnaryOperator;

/** Uses the reciprocal of a scale. */
final class ScaleInverted extends KnownFault {

    ScaleInverted() {
        super(
                "scale-inverted",
                "One side stores the multiplier and the other expects its reciprocal: agree on one.",
                "Make the scale 4: the gain becomes 1/16.");
    }

    @Override
    void inGemm(Variants variants) {
        ScaleValues.onEachLevel(variants, "inverted", scale -> 1 / scale);
    }

    @Override
    void inQuantizer(QuantizerDump dump, Forms forms) {
        UnaryOperator<ScalesAsRead> reciprocal = scaling -> scaling.withEachScale(scale -> (float) (1 / scale));
        forms.add(
                "the input is multiplied by the scale", replay -> replay.withScales(ScaleValues.AS_STORED, reciprocal));
        forms.add("the reciprocal of the scale is stored", replay -> replay.withScales(reciprocal, reciprocal));
        if (dump.stored.isTwoLevel()) {
            UnaryOperator<ScalesAsRead> outer = scaling -> scaling.withOuter(1 / scaling.outer());
            forms.add("the reciprocal of the tensor scale is stored", replay -> replay.withScales(outer, outer));
        }
    }
}
