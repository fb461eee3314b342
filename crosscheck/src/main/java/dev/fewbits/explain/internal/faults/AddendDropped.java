package dev.fewbits.explain.internal.faults;

/** Leaves out the bias or the starting accumulator. */
final class AddendDropped extends KnownFault {

    AddendDropped() {
        super(
                "addend-dropped",
                "Add the bias and the starting value in the epilogue.",
                "Make A zero: so is the output.");
    }

    @Override
    void inGemm(Variants variants) {
        if (variants.dump.gemm.bias().isPresent()) {
            variants.add("the bias is not added", replay -> replay.adding(false, replay.addsStart()));
        }
        if (variants.dump.gemm.start().isPresent()) {
            variants.add("the starting accumulator is not added", replay -> replay.adding(replay.addsBias(), false));
        }
    }
}
