package dev.fewbits.explain;

import dev.fewbits.explain.Decoding.Cells;
import dev.fewbits.explain.Scaling.Blocks;
import dev.fewbits.layout.TensorLayout;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.tensor.Tensor;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.IntBinaryOperator;
import java.util.function.IntUnaryOperator;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Faults by which a GEMM kernel takes the scale of another block. */
final class ScaleIndexFaults {
    private static final int[] ALIGNMENTS = {2, 4, 8, 16};

    /** For a block's row and column, the row-major position of the scale that it gets, or one outside for padding. */
    private interface Source extends Function<Blocks, IntBinaryOperator> {}

    private ScaleIndexFaults() {}

    private static boolean isGrid(Scaling scaling) {
        return scaling.blocks().isGrid();
    }

    private static Scaling moved(Scaling scaling, Source source, double padding, boolean zerosToo) {
        return scaling.reordered(source.apply(scaling.blocks()), padding, zerosToo);
    }

    /** Adds a wrong order of the scales, alone and together with the zero points. */
    private static void add(Variants variants, Predicate<Scaling> applies, String what, Source source, double padding) {
        variants.onScales(applies, "the scales of {} " + what, scaling -> moved(scaling, source, padding, false));
        variants.onScales(
                applies.and(scaling -> scaling.zeroPoint() != ZeroPoint.NONE),
                "the scales and zero points of {} " + what,
                scaling -> moved(scaling, source, padding, true));
    }

    static void transposed(Variants variants) {
        add(
                variants,
                ScaleIndexFaults::isGrid,
                "are stored row-major and read column-major",
                blocks -> blocks::columnMajorPosition,
                0);
        add(
                variants,
                ScaleIndexFaults::isGrid,
                "are stored column-major and read row-major",
                blocks -> blocks::positionIfColumnMajor,
                0);
        Blocks a = variants.a().blocks();
        Blocks b = variants.b().blocks();
        if (a.rows() > 1 && a.rows() == b.rows() && a.columns() == b.columns()) {
            exchanged(variants);
        }
    }

    // With as many rows as columns, a row of scales broadcasts along the wrong axis of the output without complaint.
    private static void exchanged(Variants variants) {
        Cells a = variants.a().scaling().scales();
        Cells b = variants.b().scaling().scales();
        Cells both = (row, column) -> a.at(row, column) * b.at(row, column);
        Cells one = (_, _) -> 1;
        variants.add("A's scales go with the columns of the output, and B's with its rows", given(b, a));
        variants.rare().add("A's scales go with the columns of the output, not its rows", given(one, both));
        variants.rare().add("B's scales go with the rows of the output, not its columns", given(both, one));
    }

    private static UnaryOperator<Replay> given(Cells a, Cells b) {
        return replay -> replay.withSides(
                replay.a().withScaling(scaling -> scaling.withScales(a)),
                replay.b().withScaling(scaling -> scaling.withScales(b)));
    }

    static void swizzled(Variants variants) {
        for (TensorLayout layout : Reorderings.SWIZZLES) {
            Variants some = variants.rareIf(layout != TensorLayout.SWIZZLED_128X4);
            Map<List<Integer>, Tensor> stored = new HashMap<>();
            Map<List<Integer>, Tensor> expected = new HashMap<>();
            double padding = layout == TensorLayout.SWIZZLED_128X4 ? 0 : 1;
            for (boolean padded : new boolean[] {false, true}) {
                String detail = "are stored as " + layout + " and read row-major" + (padded ? ", padding and all" : "");
                Source source = blocks -> {
                    Tensor at = stored.computeIfAbsent(
                            List.of(blocks.rows(), blocks.columns()),
                            _ -> Reorderings.swizzled(layout, blocks.rows(), blocks.columns()));
                    long stride = padded ? at.columns() : blocks.columns();
                    return (row, column) -> (int) at.code(row * stride + column) - Reorderings.FIRST_POSITION;
                };
                add(some.rareIf(padded), ScaleIndexFaults::isGrid, detail, source, padding);
                add(
                        some.rareIf(padded),
                        ScaleIndexFaults::isGrid,
                        "are stored row-major and read as " + layout,
                        blocks -> {
                            Tensor at = expected.computeIfAbsent(
                                    List.of(blocks.rows(), blocks.columns()),
                                    _ -> Reorderings.unswizzled(layout, blocks.rows(), blocks.columns()));
                            int stride = padded
                                    ? (int) layout.storedShape(at.format(), blocks.rows(), blocks.columns())[1]
                                    : blocks.columns();
                            return (row, column) -> unpadded(
                                    (int) at.code((long) row * blocks.columns() + column) - Reorderings.FIRST_POSITION,
                                    stride,
                                    blocks);
                        },
                        padding);
            }
        }
    }

    /** The block at an offset of a buffer whose rows are {@code stride} apart, or −1 for padding. */
    private static int unpadded(int offset, int stride, Blocks blocks) {
        return offset % stride < blocks.columns() ? offset / stride * blocks.columns() + offset % stride : -1;
    }

    static void stride(Variants variants) {
        add(variants, ScaleIndexFaults::isGrid, "are read with a row stride of 0", _ -> (_, column) -> column, 0);
        add(
                variants,
                scaling -> scaling.blocks().columns() > 1,
                "do not advance along K",
                blocks -> (row, _) -> row * blocks.columns(),
                0);
        for (int columns : IntStream.of(
                        variants.a().blocks().columns(), variants.b().blocks().columns())
                .distinct()
                .toArray()) {
            Predicate<Scaling> applies =
                    scaling -> scaling.blocks().rows() > 1 && scaling.blocks().columns() == columns;
            IntStream aligned = IntStream.of(ALIGNMENTS).map(unit -> Math.ceilDiv(columns, unit) * unit);
            IntStream.concat(IntStream.of(columns - 1, columns + 1, columns + 2, 2 * columns, 1), aligned)
                    .filter(stride -> stride > 0 && stride != columns)
                    .distinct()
                    .forEach(stride -> wrongStride(variants.rareIf(stride != columns - 1), applies, columns, stride));
        }
    }

    private static void wrongStride(Variants variants, Predicate<Scaling> applies, int columns, int stride) {
        for (boolean zerosToo : new boolean[] {false, true}) {
            variants.onOperands(
                    side -> applies.test(side.scaling())
                            && (!zerosToo || side.scaling().zeroPoint() != ZeroPoint.NONE),
                    "the scales of {} are read with a row stride of " + stride + " for " + columns,
                    side -> {
                        long rowsInside = (side.blocks().size() - columns) / stride + 1L;
                        return side.withScaling(scaling ->
                                        moved(scaling, _ -> (row, column) -> row * stride + column, 0, zerosToo))
                                .knownUpTo((int)
                                        Math.min(rowsInside * side.blocks().height(), side.rows()));
                    });
        }
        for (int padding = 0; stride > columns && padding <= 1; padding++) {
            add(
                    variants,
                    applies,
                    "are padded to a row stride of " + stride + " and read with one of " + columns,
                    blocks -> (row, column) -> unpadded(row * columns + column, stride, blocks),
                    padding);
        }
    }

    static void blockSize(Variants variants) {
        for (boolean alongK : new boolean[] {true, false}) {
            Function<Side, Axis> axis = side -> alongK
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
                Predicate<Side> applies = side -> axis.apply(side).equals(each);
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

    private static Side indexed(Side side, boolean alongK, IntUnaryOperator blockOf) {
        return side.withScaling(scaling -> scaling.withBlocks(
                alongK
                        ? scaling.blocks().withColumnOf(blockOf)
                        : scaling.blocks().withRowOf(blockOf)));
    }
}
