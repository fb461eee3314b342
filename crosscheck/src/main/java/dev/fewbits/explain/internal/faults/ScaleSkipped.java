package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.QuantizerDump;

/** Leaves a scale out. */
final class ScaleSkipped extends KnownFault {

    ScaleSkipped() {
        super("scale-skipped", "Apply each scale exactly once.", "Make the scale 3: the gain becomes 1/3.");
    }

    @Override
    void inGemm(Variants variants) {
        ScaleValues.onEachLevel(variants, "not applied", _ -> 1);
    }

    @Override
    void inQuantizer(QuantizerDump dump, Forms forms) {
        forms.add(
                "the input is cast without being scaled",
                replay -> replay.withScales(
                        ScaleValues.AS_STORED,
                        scaling -> scaling.withEachScale(_ -> 1).withOuter(1)));
        if (dump.stored.isTwoLevel()) {
            forms.add(
                    "the input is not divided by the tensor scale",
                    replay -> replay.withScales(ScaleValues.AS_STORED, scaling -> scaling.withOuter(1)));
        }
    }
}
