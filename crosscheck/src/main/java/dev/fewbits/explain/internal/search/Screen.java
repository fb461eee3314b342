package dev.fewbits.explain.internal.search;

import dev.fewbits.formats.Formats;
import dev.fewbits.internal.judge.Arithmetic;
import dev.fewbits.internal.judge.Dump;
import dev.fewbits.internal.judge.NarrowSum;
import dev.fewbits.internal.judge.Replay;
import dev.fewbits.internal.judge.Side;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Drops replays that are far from the output at a few elements, for the price of a dot product or two. It is lenient and
 * decides nothing: what passes is then tested in earnest.
 */
public final class Screen {
    private final Dump dump;
    private final boolean dequantizesCoarsely;
    private final boolean hasStatedAccumulator;
    private final Map<Integer, float[]> rightA = new HashMap<>();
    private final Map<Integer, float[]> rightB = new HashMap<>();

    public Screen(Dump dump) {
        this.dump = dump;
        dequantizesCoarsely = Arithmetic.anyOrder(dump.gemm).stream()
                .anyMatch(each -> !each.dequantized().equals(Formats.F32));
        hasStatedAccumulator = Arithmetic.isStated(dump.gemm.accumulator());
    }

    public boolean passes(Replay replay, List<Long> probes) {
        for (long index : probes) {
            int row = (int) (index / dump.n);
            int column = (int) (index % dump.n);
            if (replay.predicts(row, column) && !passes(replay, row, column)) {
                return false;
            }
        }
        return true;
    }

    private boolean passes(Replay replay, int row, int column) {
        float[] a = values(replay.a(), row, rightA);
        float[] b = values(replay.b(), column, rightB);
        NarrowSum narrow = replay.narrowSum();
        if (narrow != null) {
            return narrow.admits(dump, replay, a, b, row, column);
        }
        double sum = dump.addend(replay, row, column);
        double magnitudes = Math.abs(dump.start(row, column)) + Math.abs(dump.bias(column));
        double squares = 0;
        double peak = magnitudes;
        double signs = 0;
        for (int k = 0; k < a.length; k++) {
            double product = (double) a[k] * b[k];
            sum += product;
            magnitudes += Math.abs(product);
            squares += product * product;
            peak = Math.max(peak, Math.abs(sum));
            signs += Math.signum(product);
        }
        double error = (a.length + 16) * (0x1p-23 * magnitudes + 0x1p-148);
        if (dequantizesCoarsely || hasStatedAccumulator) {
            error += 0x1p-5 * (Math.sqrt(squares) + peak);
        }
        if (replay.a().format().bits() == Byte.SIZE && replay.b().format().bits() == Byte.SIZE) {
            // A 13-bit unit cuts each product toward zero, so that only an excess of one sign adds up.
            error += 0x1p-12
                    * (peak + Math.sqrt(squares))
                    * (Math.abs(signs) + 4 * Math.sqrt(a.length) + a.length / 16.0);
        }
        return replay.admits(dump.actual(replay, row, column), sum, error);
    }

    private static float[] values(Side side, int row, Map<Integer, float[]> untouched) {
        return side.untouched() == null ? side.values(row) : untouched.computeIfAbsent(row, side::values);
    }
}
