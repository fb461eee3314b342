package dev.fewbits.explain.internal.faults;

import dev.fewbits.internal.judge.ScalesAsRead;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Steps through the scales with a wrong or padded stride. */
final class ScaleStride extends KnownFault {
    private static final int[] ALIGNMENTS = {2, 4, 8, 16};

    ScaleStride() {
        super(
                "scale-stride",
                "Pass the stride of the scale buffer as it was allocated, and round the number of blocks up.",
                "Use one row: a wrong stride has no effect there.");
    }

    @Override
    void inGemm(Variants variants) {
        ScalePlaces.add(
                variants, ScalePlaces::isGrid, "are read with a row stride of 0", _ -> (_, column) -> column, 0);
        ScalePlaces.add(
                variants,
                scaling -> scaling.blocks().columns() > 1,
                "do not advance along K",
                blocks -> (row, _) -> row * blocks.columns(),
                0);
        for (int columns : IntStream.of(
                        variants.a().blocks().columns(), variants.b().blocks().columns())
                .distinct()
                .toArray()) {
            Predicate<ScalesAsRead> applies =
                    scaling -> scaling.blocks().rows() > 1 && scaling.blocks().columns() == columns;
            IntStream aligned = IntStream.of(ALIGNMENTS).map(unit -> Math.ceilDiv(columns, unit) * unit);
            IntStream.concat(IntStream.of(columns - 1, columns + 1, columns + 2, 2 * columns, 1), aligned)
                    .filter(stride -> stride > 0 && stride != columns)
                    .distinct()
                    .forEach(stride -> wrongStride(variants.rareIf(stride != columns - 1), applies, columns, stride));
        }
    }

    private static void wrongStride(Variants variants, Predicate<ScalesAsRead> applies, int columns, int stride) {
        for (boolean zerosToo : new boolean[] {false, true}) {
            variants.onOperands(
                    side -> applies.test(side.scaling())
                            && (!zerosToo || side.scaling().zeroPoint() != ZeroPoint.NONE),
                    "the scales of {} are read with a row stride of " + stride + " for " + columns,
                    side -> {
                        long rowsInside = (side.blocks().size() - columns) / stride + 1L;
                        return side.withScaling(scaling -> ScalePlaces.moved(
                                        scaling, _ -> (row, column) -> row * stride + column, 0, zerosToo))
                                .knownUpTo((int)
                                        Math.min(rowsInside * side.blocks().height(), side.rows()));
                    });
        }
        for (int padding = 0; stride > columns && padding <= 1; padding++) {
            ScalePlaces.add(
                    variants,
                    applies,
                    "are padded to a row stride of " + stride + " and read with one of " + columns,
                    blocks -> (row, column) -> ScalePlaces.unpadded(row * columns + column, stride, blocks),
                    padding);
        }
    }
}
