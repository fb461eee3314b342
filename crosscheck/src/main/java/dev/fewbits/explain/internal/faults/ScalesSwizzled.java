package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.internal.judge.ScalesAsRead.Blocks;
import dev.fewbits.layout.TensorLayout;
import dev.fewbits.tensor.Tensor;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntBinaryOperator;

/** Shuffles the scales into a layout once too often or too seldom. */
final class ScalesSwizzled extends KnownFault {

    ScalesSwizzled() {
        super(
                "scales-swizzled",
                "Shuffle the scales exactly once, into the layout of this chip's instruction.",
                "Use 128 rows and scales of 1 but for one in row 32: it acts in another row.");
    }

    @Override
    void inGemm(Variants variants) {
        for (TensorLayout layout : Reorderings.SWIZZLES) {
            Variants some = variants.rareIf(layout != TensorLayout.SWIZZLED_128X4);
            Map<List<Integer>, Tensor> stored = new HashMap<>();
            Map<List<Integer>, Tensor> expected = new HashMap<>();
            double padding = layout == TensorLayout.SWIZZLED_128X4 ? 0 : 1;
            for (boolean padded : new boolean[] {false, true}) {
                String detail = "are stored as " + layout + " and read row-major" + (padded ? ", padding and all" : "");
                ScalePlaces.Source source = blocks -> {
                    Tensor at = stored.computeIfAbsent(
                            List.of(blocks.rows(), blocks.columns()),
                            _ -> Reorderings.swizzled(layout, blocks.rows(), blocks.columns()));
                    long stride = padded ? at.columns() : blocks.columns();
                    return (row, column) -> (int) at.code(row * stride + column) - Reorderings.FIRST_POSITION;
                };
                ScalePlaces.add(some.rareIf(padded), ScalePlaces::isGrid, detail, source, padding);
                ScalePlaces.add(
                        some.rareIf(padded),
                        ScalePlaces::isGrid,
                        "are stored row-major and read as " + layout,
                        blocks -> {
                            Tensor at = expected.computeIfAbsent(
                                    List.of(blocks.rows(), blocks.columns()),
                                    _ -> Reorderings.unswizzled(layout, blocks.rows(), blocks.columns()));
                            int stride = padded
                                    ? (int) layout.storedShape(at.format(), blocks.rows(), blocks.columns())[1]
                                    : blocks.columns();
                            return (row, column) -> ScalePlaces.unpadded(
                                    (int) at.code((long) row * blocks.columns() + column) - Reorderings.FIRST_POSITION,
                                    stride,
                                    blocks);
                        },
                        padding);
            }
        }
    }

    @Override
    void inQuantizer(QuantizerDump dump, Forms forms) {
        Blocks blocks = dump.stored.blocks();
        for (TensorLayout layout : Reorderings.SWIZZLES) {
            Tensor places = Reorderings.unswizzled(layout, blocks.rows(), blocks.columns());
            IntBinaryOperator place = (row, column) ->
                    (int) places.code((long) row * blocks.columns() + column) - Reorderings.FIRST_POSITION;
            // Otherwise the buffer would be longer than the one at hand.
            if (place.applyAsInt(blocks.rows() - 1, blocks.columns() - 1) < blocks.size()) {
                ScalePlaces.storedAs("as " + layout, place, dump, forms);
            }
        }
    }
}
