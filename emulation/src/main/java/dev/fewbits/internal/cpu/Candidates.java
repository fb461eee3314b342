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

    /** The steps of each round, counted from the best of the rounds before. Of equal errors the first wins. */
    final List<int[]> rounds;

    private final ScaleSolver solver;
    private final int lowestCode;
    private final int highestCode;

    /** For an 8-bit scale format, the scale and the factor of each code. */
    private final float[] scales;

    private final float[] factors;

    /** Where each block of a band starts from: its range and code under the fixed rule, and the steps taken so far. */
    static final class Start {
        final int[] steps;
        private final int[] negatedLow;
        private final int[] high;
        private final int[] codes;

        Start(int length) {
            steps = new int[length];
            negatedLow = new int[length];
            high = new int[length];
            codes = new int[length];
        }

        void takeFrom(BandScales solved) {
            Arrays.fill(steps, 0, solved.count(), 0);
            System.arraycopy(solved.negatedLow, 0, negatedLow, 0, solved.count());
            System.arraycopy(solved.high, 0, high, 0, solved.count());
            System.arraycopy(solved.codes, 0, codes, 0, solved.count());
        }
    }

    Candidates(ScaleSolver solver) {
        this.solver = solver;
        FloatFormat format = solver.resolved.rule.scaleFormat();
        lowestCode = (int) format.encode(solver.resolved.floor, Rounding.NEAREST_EVEN, Overflow.SATURATE);
        highestCode = (int) format.encode(format.max());
        scales = new float[format.bits() == Byte.SIZE ? highestCode + 1 : 0];
        factors = new float[scales.length];
        for (int code = 0; code < scales.length; code++) {
            float stored = (float) format.decode(code);
            scales[code] = solver.elements.scale(stored);
            factors[code] = solver.elements.foundFactor(code, stored, 0);
        }
        if (scales.length > 0) {
            rounds = solver.resolved.givesPowersOfTwo ? POWERS_OF_TWO : CODES;
        } else {
            int[] coarse = solver.resolved.element instanceof FloatFormat ? NARROWER_AND_WIDER : NARROWER;
            rounds = List.of(coarse, new int[] {4, -4}, new int[] {2, -2}, new int[] {1, -1});
        }
    }

    /** Gives each block of {@code target} the scale that lies one more {@code step} from its start. */
    void place(Start start, int step, BandScales target, TileKernels kernels) {
        if (scales.length == 0) {
            for (int block = 0; block < target.count(); block++) {
                stretch(start, block, start.steps[block] + step, target);
            }
            kernels.solve(solver, target);
            return;
        }
        for (int block = 0; block < target.count(); block++) {
            int code = Math.max(Math.min(start.codes[block] + start.steps[block] + step, highestCode), lowestCode);
            target.codes[block] = code;
            target.scale[block] = scales[code];
            target.factor[block] = factors[code];
        }
    }

    private void stretch(Start start, int block, int steps, BandScales target) {
        float lowest = BandScales.valueOf(~start.negatedLow[block]);
        float highest = BandScales.valueOf(start.high[block]);
        float centre = solver.resolved.zeroPoint == ZeroPoint.FLOAT ? lowest / 2 + highest / 2 : 0;
        float share = 1 + (float) steps / WHOLE_RANGE;
        target.negatedLow[block] = steps == 0 ? start.negatedLow[block] : ~stretched(lowest, centre, share);
        target.high[block] = steps == 0 ? start.high[block] : stretched(highest, centre, share);
    }

    private static int stretched(float end, float centre, float share) {
        float moved = centre + (end - centre) * share;
        return BandScales.key(Float.isInfinite(moved) ? Math.copySign(Float.MAX_VALUE, moved) : moved);
    }
}
