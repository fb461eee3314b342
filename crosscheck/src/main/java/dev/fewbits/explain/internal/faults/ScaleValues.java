package dev.fewbits.explain.internal.faults;

import dev.fewbits.formats.Formats;
import dev.fewbits.internal.judge.ScalesAsRead;
import java.util.function.DoubleUnaryOperator;
import java.util.function.UnaryOperator;

/** Changes to the value of a scale that several faults share. */
final class ScaleValues {
    static final UnaryOperator<ScalesAsRead> AS_STORED = UnaryOperator.identity();

    private ScaleValues() {}

    static boolean isE8m0(ScalesAsRead scaling) {
        return scaling.format().equals(Formats.E8M0);
    }

    static void onEachLevel(Variants variants, String what, DoubleUnaryOperator change) {
        variants.onScales(
                ScalesAsRead::exists, "the scales of {} are " + what, scaling -> scaling.withEachScale(change));
        variants.onScales(
                ScalesAsRead::isTwoLevel,
                "the tensor scale of {} is " + what,
                scaling -> scaling.withOuter((float) change.applyAsDouble(scaling.outer())));
        variants.rare()
                .onScales(
                        ScalesAsRead::isTwoLevel,
                        "both levels of scale of {} are " + what,
                        scaling ->
                                scaling.withEachScale(change).withOuter((float) change.applyAsDouble(scaling.outer())));
    }

    static void storedOrUsed(String detail, UnaryOperator<ScalesAsRead> undo, Forms forms) {
        forms.add(detail + ", and the codes right", replay -> replay.withScales(undo, undo));
        forms.add(detail + ", and the codes follow them", replay -> replay.withScales(undo, AS_STORED));
    }
}
