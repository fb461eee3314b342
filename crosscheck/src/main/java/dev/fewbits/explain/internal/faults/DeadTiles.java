package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.internal.judge.Dump;
import java.util.ArrayList;
import java.util.List;

/** Leaves tiles of the output unwritten. */
final class DeadTiles extends KnownFault {

    DeadTiles() {
        super(
                "dead-tiles",
                "Round the grid up, and check that the tile and the matrix instruction exist on this chip.",
                "Fill the output with 12345 before the launch: unwritten elements keep it.");
    }

    @Override
    void inGemm(Variants variants) {
        Dump dump = variants.dump;
        List<Markers> found = new ArrayList<>(Markers.in(dump::actual, dump.m, dump.n));
        if (dump.gemm.start().isPresent()) {
            Markers.of(
                            dump.m,
                            dump.n,
                            "their starting values",
                            (row, column) ->
                                    dump.actual(row, column) == dump.right.stored(row, column, dump.start(row, column)))
                    .ifPresent(found::add);
        }
        for (Markers markers : found) {
            variants.as(Variants.Kind.MARKED).add(markers.describe(), replay -> replay.losing(markers::covers));
        }
    }

    @Override
    void inQuantizer(QuantizerDump dump, Forms forms) {
        for (Markers markers : Markers.in(dump::code, dump.rows, dump.columns)) {
            forms.add("among the codes, " + markers.describe(), replay -> replay.losing(markers::covers));
        }
    }
}
