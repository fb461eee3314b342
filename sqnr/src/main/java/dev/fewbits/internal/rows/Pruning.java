package dev.fewbits.internal.rows;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.Scheme;

/** What every way of pruning runs of a row shares. */
public final class Pruning {
    private Pruning() {}

    /** A bit for each of the first {@code length} scores that is not among the {@code kept} highest. */
    public static int dropped(double[] scores, int length, int kept) {
        int dropped = 0;
        for (int i = 0; i < length; i++) {
            int ahead = 0;
            for (int other = 0; other < length; other++) {
                int order = Double.compare(scores[other], scores[i]);
                ahead += order > 0 || (order == 0 && other < i) ? 1 : 0;
            }
            dropped |= ahead >= kept ? 1 << i : 0;
        }
        return dropped;
    }

    public static void requireExactZero(Scheme scheme) {
        if (scheme.scaleRule().zeroPoint() == ScaleRule.ZeroPoint.FLOAT) {
            throw new BadInputException(
                    scheme + " has no exact zero for the pruned weights: use /asym in place of /zero=float");
        }
    }
}
