package dev.fewbits.internal.cpu;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The scales that {@code scale=mse} tries for the blocks of a band. A candidate is a whole number of steps away from the
 * fixed rule: codes of an 8-bit scale format, and otherwise 128ths of the block's range.
 */
final class Candidates {
    private static final int WHOLE_RANGE = 128;

    // Floor and the next power of two are all that the fixed rules choose from.
    private static final List<int[]> POWERS_OF_TWO = List.of(new int[] {0, 1, -1, -2});

    // Eight codes double the scale, and a float element gains nothing from twice a scale that does not clip.
    private static final List<int[]> CODES = List.of(new int[] {0, 1, 2, 3, 4, 5, 6, 7, 8, -1, -2, -3, -4});

    private static final int[] NARROWER =
            IntStream.range(0, 16).map(i -> -8 * i).toArray();
    private static final int[] NARROWER_AND_WIDER = IntStream.concat(
                    Arrays.stream(NARROWER), IntStream.range(1, 8).map(i -> 16 * i))
            .toArray();

    private final ScaleSolver solver;
    private final int[] low;
    private final int[] high;
    private final int[] codes;
    private final int lowestCode;
    private final int highestCode;

    /** @param solved the band under the fixed rule */
    Candidates(ScaleSolver solver, BandScales solved) {
        this.solver = solver;
        low = Arrays.copyOf(solved.low, solved.count());
        high = Arrays.copyOf(solved.high, solved.count());
        codes = Arrays.copyOf(solved.codes, solved.count());
        FloatFormat format = solver.resolved.rule.scaleFormat();
        lowestCode = (int) format.encode(solver.resolved.floor, Rounding.NEAREST_EVEN, Overflow.SATURATE);
        highestCode = (int) format.encode(format.max());
    }

    /** The steps of each round, counted from the best of the rounds before. Of equal errors the first wins. */
    List<int[]> rounds() {
        if (stepsThroughCodes()) {
            return solver.resolved.givesPowersOfTwo ? POWERS_OF_TWO : CODES;
        }
        int[] coarse = solver.resolved.scheme.format() instanceof FloatFormat ? NARROWER_AND_WIDER : NARROWER;
        return List.of(coarse, new int[] {4, -4}, new int[] {2, -2}, new int[] {1, -1});
    }

    private boolean stepsThroughCodes() {
        return solver.resolved.rule.scaleFormat().bits() == Byte.SIZE;
    }

    /** Gives each block of {@code target} the scale that lies {@code from[block] + step} steps away. */
    void place(int[] from, int step, BandScales target, TileKernels kernels) {
        for (int block = 0; block < from.length; block++) {
            int steps = from[block] + step;
            if (stepsThroughCodes()) {
                solver.set(Math.clamp(codes[block] + steps, lowestCode, highestCode), 0, target, block);
            } else {
                stretch(block, steps, target);
            }
        }
        if (!stepsThroughCodes()) {
            kernels.solve(solver, target);
        }
    }

    private void stretch(int block, int steps, BandScales target) {
        float lowest = BandScales.valueOf(low[block]);
        float highest = BandScales.valueOf(high[block]);
        float centre = solver.resolved.rule.zeroPoint() == ZeroPoint.FLOAT ? lowest / 2 + highest / 2 : 0;
        float share = 1 + (float) steps / WHOLE_RANGE;
        target.low[block] = steps == 0 ? low[block] : stretched(lowest, centre, share);
        target.high[block] = steps == 0 ? high[block] : stretched(highest, centre, share);
    }

    private static int stretched(float end, float centre, float share) {
        float moved = centre + (end - centre) * share;
        return BandScales.key(Float.isInfinite(moved) ? Math.copySign(Float.MAX_VALUE, moved) : moved);
    }
}
