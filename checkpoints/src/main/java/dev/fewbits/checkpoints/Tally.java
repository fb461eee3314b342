package dev.fewbits.checkpoints;

import dev.fewbits.internal.Shapes;

/** Counts occurrences, and remembers where the first was. */
final class Tally {
    private long count;
    private long first = -1;

    void add(long index) {
        first = count++ == 0 ? index : first;
    }

    long count() {
        return count;
    }

    long first() {
        return first;
    }

    /** Such as "3 of 64, the first at index 9 [1, 1]". */
    String describe(long[] shape) {
        return count + " of " + Shapes.size(shape) + (count == 1 ? ", at " : ", the first at ")
                + Shapes.describeIndex(shape, first);
    }
}
