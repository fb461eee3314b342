package dev.fewbits.checkpoints.internal.containers;

import dev.fewbits.internal.Shapes;

/** Counts occurrences, and remembers where the first was. */
public final class Occurrences {
    private long count;
    private long first = -1;

    public void add(long index) {
        first = count++ == 0 ? index : first;
    }

    public long count() {
        return count;
    }

    public long first() {
        return first;
    }

    /** Such as "3 of 64, the first at index 9 [1, 1]". */
    public String describe(long[] shape) {
        return count + " of " + Shapes.size(shape) + (count == 1 ? ", at " : ", the first at ")
                + Shapes.describeIndex(shape, first);
    }
}
