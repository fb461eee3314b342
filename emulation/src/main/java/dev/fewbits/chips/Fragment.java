package dev.fewbits.chips;

import dev.fewbits.formats.Format;
import java.util.List;

/**
 * The tile that one matrix instruction multiplies. A tile that a chip lacks can compile, run and return garbage, so
 * fragments cannot be made: they come from {@link Architecture#fragments()}.
 */
public final class Fragment {
    private final int m;
    private final int n;
    private final int k;
    private final List<Format> inputs;
    private final List<Integer> scaleBlocks;

    Fragment(int m, int n, int k, List<Format> inputs, Integer... scaleBlocks) {
        this.m = m;
        this.n = n;
        this.k = k;
        this.inputs = inputs;
        this.scaleBlocks = List.of(scaleBlocks);
    }

    public int m() {
        return m;
    }

    /** For NVIDIA's warp-group instructions the smallest; its multiples up to 256 are legal too. */
    public int n() {
        return n;
    }

    public int k() {
        return k;
    }

    /** The formats that A and B may each have, in any pairing. */
    public List<Format> inputs() {
        return inputs;
    }

    /** The lengths of block that the instruction can scale itself; empty if it takes no scales. */
    public List<Integer> scaleBlocks() {
        return scaleBlocks;
    }

    @Override
    public String toString() {
        return m + "x" + n + "x" + k + " " + inputs + (scaleBlocks.isEmpty() ? "" : " scaled per " + scaleBlocks);
    }
}
