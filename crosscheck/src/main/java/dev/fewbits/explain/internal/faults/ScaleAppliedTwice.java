package dev.fewbits.explain.internal.faults;

/** Squares a scale. */
final class ScaleAppliedTwice extends KnownFault {

    ScaleAppliedTwice() {
        super(
                "scale-applied-twice",
                "Scale in the main loop or in the epilogue, not in both.",
                "Make the scale 8: the gain becomes 8.");
    }

    @Override
    void inGemm(Variants variants) {
        ScaleValues.onEachLevel(variants, "applied twice", scale -> scale * scale);
    }
}
