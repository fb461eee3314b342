package dev.fewbits.explain.internal.search;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.internal.judge.Arithmetic;
import dev.fewbits.internal.judge.Dump;
import dev.fewbits.internal.judge.NarrowSum;
import dev.fewbits.internal.judge.OperandAsRead;
import dev.fewbits.internal.judge.Replay;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Drops replays that are far from the output at a few elements, for the price of a dot product or two. It is lenient and
 * decides nothing: what passes is then tested in earnest.
 */
public final class Screen {
    private final Dump dump;

    /** The most that a right kernel's rounding of operands or partial results costs, as a share of a sum's size. */
    private final double coarseness;

    private final Map<Long, Double> rightSums = new HashMap<>();
    private final Map<Integer, float[]> rightA = new HashMap<>();
    private final Map<Integer, float[]> rightB = new HashMap<>();

    public Screen(Dump dump) {
        this.dump = dump;
        List<Arithmetic> bounded = Arithmetic.bounded(dump);
        boolean halves = bounded.stream().anyMatch(each -> each.inputs().bits() == Short.SIZE);
        coarseness = halves || Arithmetic.isStated(dump.gemm.accumulator()) ? 0x1p-5 : bounded.size() > 1 ? 0x1p-8 : 0;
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

    /** Whether the replay differs from the right one at any of these elements. */
    boolean changes(Replay replay, List<Long> probes) {
        return replay.narrowSum() != null
                || probes.stream().anyMatch(index -> {
                    int row = (int) (index / dump.n);
                    int column = (int) (index % dump.n);
                    // A change to the last rounding may show only under a chip's noise.
                    return !replay.store().equals(dump.right.store())
                            || !replay.predicts(row, column)
                            || Double.compare(dot(replay, row, column).sum, dot(dump.right, row, column).sum) != 0;
                });
    }

    /** Whether the replay takes away half of what is wrong with an element, as a pair of gross faults does. */
    boolean halves(Replay replay, long index) {
        int row = (int) (index / dump.n);
        int column = (int) (index % dump.n);
        if (!replay.predicts(row, column)) {
            return true;
        }
        double before = Math.abs(
                dump.actual(row, column) - rightSums.computeIfAbsent(index, _ -> dot(dump.right, row, column).sum));
        double actual = dump.actual(replay, row, column);
        double after = replay.stored(row, column, dot(replay, row, column).sum);
        return Double.isFinite(actual)
                ? !(Math.abs(actual - after) > before / 2) && Double.isFinite(after)
                : !Double.isFinite(after);
    }

    private boolean passes(Replay replay, int row, int column) {
        NarrowSum narrow = replay.narrowSum();
        if (narrow != null) {
            return narrow.admits(
                    dump, replay, values(replay.a(), row, rightA), values(replay.b(), column, rightB), row, column);
        }
        Dot dot = dot(replay, row, column);
        int length = replay.a().walk().length();
        double error = (length + 64) * (0x1p-22 * dot.size + 0x1p-148) + coarseness * dot.size;
        if (replay.a().format().bits() == Byte.SIZE
                && replay.b().format() instanceof FloatFormat format
                && format.bits() == Byte.SIZE) {
            // A 13-bit unit cuts each product toward zero, so that only an excess of one sign adds up.
            error += 0x1p-13 * dot.size * (Math.abs(dot.signs) + 4 * Math.sqrt(length) + length / 16.0);
        }
        return replay.admits(row, column, dump.actual(replay, row, column), dot.sum, error, error);
    }

    /** @param size the largest partial sum and the root of the products' squares together */
    private record Dot(double sum, double size, double signs) {}

    private Dot dot(Replay replay, int row, int column) {
        float[] a = values(replay.a(), row, rightA);
        float[] b = values(replay.b(), column, rightB);
        double sum = dump.addend(replay, row, column);
        double squares = 0;
        double peak = Math.abs(dump.start(row, column)) + Math.abs(dump.bias(column));
        double signs = 0;
        for (int k = 0; k < a.length; k++) {
            double product = (double) a[k] * b[k];
            sum += product;
            squares += product * product;
            peak = Math.abs(sum) > peak ? Math.abs(sum) : peak;
            signs += Math.signum(product);
        }
        return new Dot(sum, peak + Math.sqrt(squares), signs);
    }

    private static float[] values(OperandAsRead side, int row, Map<Integer, float[]> untouched) {
        return side.untouched() == null ? side.values(row) : untouched.computeIfAbsent(row, side::values);
    }
}
