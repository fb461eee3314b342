package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;

import java.util.ArrayList;
import java.util.List;

/** Quantizes or casts a tile in one loop, from the source's memory to packed codes in the target's. */
record EncodeLoop(Cursor.Layout source, Encoding encoding, int run, Cursor.Layout target) implements Loops.Plan {
    interface Encode {
        /** Returns 0 or {@link Rounder#UNUSUAL}. The count is a multiple of twice the lanes. */
        int run(int count, Cursor source, Cursor target, Runs runs);
    }

    @Override
    public Value write(Code code, Value count) {
        // A lane takes two neighbours where they come as one word, or leave as one byte.
        boolean pairs = target.width() == 4 || (source.width() == 16 && target.width() <= 16 && run > 1);
        int perLane = pairs ? 2 : 1;
        Codes from = Codes.source(code, source, perLane);
        Codes to = Codes.target(code, target, perLane);
        LaneScales.Fields runs = LaneScales.Fields.of(code.parameter());
        Rounder rounder = new Rounder(code, encoding);
        to.fill(count.over(COUNT * perLane), step -> {
            from.fetchAhead(step);
            List<Vec> codes = new ArrayList<>();
            for (Vec value : from.load(step)) {
                codes.add(rounder.code(rounder.scale(value, new LaneScales(runs, run, step, perLane, codes.size()))));
            }
            return codes;
        });
        from.keepFetched();
        return rounder.outcome();
    }
}
