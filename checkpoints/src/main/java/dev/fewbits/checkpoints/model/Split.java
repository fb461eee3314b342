package dev.fewbits.checkpoints.model;

/**
 * How tensor parallelism cuts a weight.
 *
 * @param projections how many lie one after another along that side, each cut by itself: 2 in a {@code gate_up_proj}
 * @param mostShards the number of key and value heads, which are repeated on further ranks, or else no limit
 */
public record Split(Side side, int projections, int mostShards) {
    /** The side that is cut. */
    public enum Side {
        INPUT,
        OUTPUT,
        NONE,
        UNKNOWN
    }

    public static Split of(Side side) {
        return new Split(side, 1, Integer.MAX_VALUE);
    }

    /** The equal pieces into which so many ranks cut that side. */
    public long shards(int ranks) {
        return (long) projections * Math.min(ranks, mostShards);
    }
}
