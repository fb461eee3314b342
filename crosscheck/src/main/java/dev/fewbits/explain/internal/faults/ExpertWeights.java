package dev.fewbits.explain.internal.faults;

import dev.fewbits.internal.judge.OperandAsRead;

/** Multiplies a group of a grouped GEMM by the weights of another. */
final class ExpertWeights extends KnownFault {
    ExpertWeights() {
        super(
                "expert-weights",
                "Offset B by the expert's number times its whole stride, and map global numbers to local ones once.",
                "Fill each expert's weights with its own number: the output tells whose weights each group has.");
    }

    @Override
    void inGemm(Variants variants) {
        Neighbours groups = new Neighbours(variants.dump);
        for (int other : groups.shareK() ? groups.others() : new int[0]) {
            OperandAsRead b = groups.b(other);
            variants.rare()
                    .add(
                            "B has the weights of group " + other,
                            replay -> replay.withSides(replay.a(), b.withCodes(b.codes())));
            if (b.scaling().exists()) {
                variants.rare()
                        .add(
                                "B has the codes of group " + other + " under its own scales",
                                replay ->
                                        replay.withSides(replay.a(), replay.b().withCodes(b.codes())));
            }
        }
    }

    @Override
    public boolean singlesOutGroups() {
        return true;
    }
}
