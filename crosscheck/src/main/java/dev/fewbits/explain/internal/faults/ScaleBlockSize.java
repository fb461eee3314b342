package dev.fewbits.explain.internal.faults;

import dev.fewbits.internal.judge.OperandAsRead;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Lets a scale cover the wrong number of elements. */
final class ScaleBlockSize extends KnownFault {

    ScaleBlockSize() {
        super(
                "scale-block-size",
                "Take the block size from the scheme, never from the shapes, and give a short last block its own scale.",
                "Use one row, with scales that double from block to block: the steps show the size in use.");
    }

    @Override
    void inGemm(Variants variants) {
        for (boolean alongK : new boolean[] {true, false}) {
            Function<OperandAsRead, Axis> axis = side -> alongK
                    ? new Axis(
                            side.depth(), side.blocks().width(), side.blocks().columns())
                    : new Axis(
                            side.rows(), side.blocks().height(), side.blocks().rows());
            String unit = alongK ? " columns" : " rows";
            for (Axis each :
                    Stream.of(variants.a(), variants.b()).map(axis).distinct().toList()) {
                if (each.size == 1 || each.blocks == 1) {
                    continue;
                }
                Predicate<OperandAsRead> applies = side -> axis.apply(side).equals(each);
                for (int size : each.wrongSizes()) {
                    variants.rareIf(size != Math.ceilDiv(each.length, each.blocks))
                            .onOperands(
                                    applies,
                                    "a scale of {} is taken to cover " + size + unit + ", not " + each.size,
                                    side -> indexed(side, alongK, i -> Math.min(i / size, each.blocks - 1)));
                }
                if (each.length % each.size != 0) {
                    variants.onOperands(
                            applies,
                            "the last " + each.length % each.size + unit + " of {} take the scale of the block before",
                            side -> indexed(side, alongK, i -> Math.min(i / each.size, each.blocks - 2)));
                }
            }
        }
    }

    private record Axis(int length, int size, int blocks) {
        int[] wrongSizes() {
            return IntStream.of(Math.ceilDiv(length, blocks), length / blocks, size * 2, size / 2, size * 4, size / 4)
                    .filter(wrong -> wrong > 0 && wrong != size)
                    .distinct()
                    .toArray();
        }
    }

    private static OperandAsRead indexed(OperandAsRead side, boolean alongK, IntUnaryOperator blockOf) {
        return side.withScaling(scaling -> scaling.withBlocks(
                alongK
                        ? scaling.blocks().withColumnOf(blockOf)
                        : scaling.blocks().withRowOf(blockOf)));
    }
}
