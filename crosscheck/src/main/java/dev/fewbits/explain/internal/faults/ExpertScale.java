package dev.fewbits.explain.internal.faults;

import dev.fewbits.internal.judge.OperandAsRead;
import dev.fewbits.internal.judge.ScalesAsRead;

/** Gives a group of a grouped GEMM the scales of another. */
final class ExpertScale extends KnownFault {
    ExpertScale() {
        super(
                "expert-scale",
                "Advance the pointers to the scales with the group, as those to the operands are.",
                "Give the experts the same codes and the scales 1, 2, 4 and so on: the gain tells whose scale each one has.");
    }

    @Override
    void inGemm(Variants variants) {
        Neighbours groups = new Neighbours(variants.dump);
        if (!groups.shareK() && !groups.shareRows()) {
            return;
        }
        for (int other : groups.others()) {
            Variants some = variants.rareIf(other > 0);
            String whose = " the scales of " + (other == 0 ? "the first expert, " : "") + "group " + other;
            ScalesAsRead a = groups.a(other).scaling();
            ScalesAsRead b = groups.b(other).scaling();
            if (fits(b, variants.b())) {
                some.add("B has" + whose, replay -> replay.withSides(replay.a(), with(replay.b(), b)));
                some.rare()
                        .add(
                                "B has" + whose + ", with its zero points",
                                replay -> replay.withSides(
                                        replay.a(),
                                        with(replay.b(), b).withScaling(own -> own.withZeros(b.zeros(), b.offsets()))));
            }
            if (b.isTwoLevel()) {
                some.add(
                        "B has the outer one of" + whose,
                        replay ->
                                replay.withSides(replay.a(), replay.b().withScaling(own -> own.withOuter(b.outer()))));
            }
            if (fits(a, variants.a())) {
                some.add("A has" + whose, replay -> replay.withSides(with(replay.a(), a), replay.b()));
            }
            if (fits(a, variants.a()) && fits(b, variants.b())) {
                some.add("A and B have" + whose, replay -> replay.withSides(with(replay.a(), a), with(replay.b(), b)));
            }
        }
        for (int first : groups.shareK() && groups.hasScalesPerRowOfA() ? groups.wrongFirstRows() : new int[0]) {
            variants.rare()
                    .add(
                            "A has the scales of the rows from " + first + " on",
                            replay -> replay.withSides(groups.scalesFrom(replay.a(), first), replay.b()));
        }
    }

    private static boolean fits(ScalesAsRead other, OperandAsRead own) {
        return other.exists()
                && other.blocks().rows() == own.blocks().rows()
                && other.blocks().columns() == own.blocks().columns();
    }

    private static OperandAsRead with(OperandAsRead side, ScalesAsRead other) {
        return side.withScaling(own -> own.withScales(other.scales()).withOuter(other.outer()));
    }

    @Override
    public boolean singlesOutGroups() {
        return true;
    }
}
