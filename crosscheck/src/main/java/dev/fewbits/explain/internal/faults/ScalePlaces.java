package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.internal.judge.ScalesAsRead;
import dev.fewbits.internal.judge.ScalesAsRead.Blocks;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import java.util.function.Function;
import java.util.function.IntBinaryOperator;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** Changes to the place of a scale that several faults share. */
final class ScalePlaces {
    private ScalePlaces() {}

    /** For a block's row and column, the row-major position of the scale that it gets, or one outside for padding. */
    interface Source extends Function<Blocks, IntBinaryOperator> {}

    static boolean isGrid(ScalesAsRead scaling) {
        return scaling.blocks().isGrid();
    }

    static ScalesAsRead moved(ScalesAsRead scaling, Source source, double padding, boolean zerosToo) {
        return scaling.reordered(source.apply(scaling.blocks()), padding, zerosToo);
    }

    /** Adds a wrong order of the scales, alone and together with the zero points. */
    static void add(Variants variants, Predicate<ScalesAsRead> applies, String what, Source source, double padding) {
        variants.onScales(applies, "the scales of {} " + what, scaling -> moved(scaling, source, padding, false));
        variants.onScales(
                applies.and(scaling -> scaling.zeroPoint() != ZeroPoint.NONE),
                "the scales and zero points of {} " + what,
                scaling -> moved(scaling, source, padding, true));
    }

    /** The block at an offset of a buffer whose rows are {@code stride} apart, or −1 for padding. */
    static int unpadded(int offset, int stride, Blocks blocks) {
        return offset % stride < blocks.columns() ? offset / stride * blocks.columns() + offset % stride : -1;
    }

    static void storedAs(String order, IntBinaryOperator place, QuantizerDump dump, Forms forms) {
        for (boolean zerosToo : new boolean[] {false, true}) {
            if (!zerosToo || dump.stored.zeroPoint() != ZeroPoint.NONE) {
                UnaryOperator<ScalesAsRead> undo = scaling -> scaling.reordered(place, 0, zerosToo);
                forms.add(
                        "the scales " + (zerosToo ? "and zero points " : "") + "are stored " + order,
                        replay -> replay.withScales(undo, undo));
            }
        }
    }
}
