package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.internal.judge.Decoding.Cells;
import dev.fewbits.internal.judge.Replay;
import dev.fewbits.internal.judge.ScalesAsRead.Blocks;
import java.util.function.UnaryOperator;

/** Has the scales in the other major order, or along the wrong axis of the output. */
final class ScalesTransposed extends KnownFault {

    ScalesTransposed() {
        super(
                "scales-transposed",
                "Pass the scales in the order that the kernel indexes them; a transposed view is not a transposed buffer.",
                "Use two or more rows and blocks, and scales of 1 but for one at [0, 1]: it acts in another row.");
    }

    @Override
    void inGemm(Variants variants) {
        ScalePlaces.add(
                variants,
                ScalePlaces::isGrid,
                "are stored row-major and read column-major",
                blocks -> blocks::columnMajorPosition,
                0);
        ScalePlaces.add(
                variants,
                ScalePlaces::isGrid,
                "are stored column-major and read row-major",
                blocks -> blocks::positionIfColumnMajor,
                0);
        Blocks a = variants.a().blocks();
        Blocks b = variants.b().blocks();
        if (a.rows() > 1 && a.rows() == b.rows() && a.columns() == b.columns()) {
            exchanged(variants);
        }
    }

    @Override
    void inQuantizer(QuantizerDump dump, Forms forms) {
        Blocks blocks = dump.stored.blocks();
        if (blocks.isGrid()) {
            ScalePlaces.storedAs("column-major", blocks::columnMajorPosition, dump, forms);
            ScalePlaces.storedAs("with rows and columns exchanged", blocks::positionIfColumnMajor, dump, forms);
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
}
