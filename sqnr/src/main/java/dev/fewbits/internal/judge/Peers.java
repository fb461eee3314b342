package dev.fewbits.internal.judge;

import dev.fewbits.formats.Rounding;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * The coarsest right kernels, run on some rows of the operands at hand: one f32 accumulator in four orders, and every
 * modelled matrix unit. What they do to these data is the measure for the whole output.
 */
final class Peers {
    /** Other orders of f32 sums can be this much worse than the four that are run. */
    private static final double OTHER_ORDERS = 1.5;

    private static final double OTHER_CHIPS = 1.1;

    /** How far the noise bound stays above the worst error of a peer. */
    private static final double HEADROOM = 3;

    /** @param slack how much worse a right kernel of its kind may be */
    record Peer(Tally errors, double slack, boolean isChip) {}

    private final Matrix a;
    private final Matrix b;
    private final double[] addends;
    private final Units units;
    private final Replay replay;
    private final Estimates estimates;
    private final List<float[]> inF32 = new ArrayList<>();

    Peers(Dump dump, Replay replay, Arithmetic arithmetic, Patch patch) {
        this.replay = replay;
        units = Units.of(replay);
        Matrix left = Rows.values(replay.a(), patch.rows(), arithmetic, new BitSet());
        Matrix right = Rows.values(replay.b(), patch.columns(), arithmetic, new BitSet());
        double[] sizesA = left.sizes();
        double[] sizesB = right.sizes();
        a = left.normalized(sizesA, 0, left.depth()).withoutTinyValues();
        b = right.normalized(sizesB, 0, right.depth()).withoutTinyValues();
        addends = dump.addends(replay, patch);
        Arrays.setAll(addends, i -> finiteOrZero(addends[i] / sizesA[i / b.rows()] / sizesB[i % b.rows()]));
        estimates = Estimates.of(a, b, addends, units.step());
        inF32.add(inOrder(k -> k, 1));
        inF32.add(inOrder(k -> -k, 1));
        for (int lanes : new int[] {4, 32}) {
            inF32.add(inOrder(k -> k % lanes, lanes));
        }
    }

    private static double finiteOrZero(double value) {
        return Float.isFinite((float) value) ? (float) value : 0;
    }

    private float[] inOrder(IntUnaryOperator rank, int splits) {
        int[] order = IntStream.range(0, a.depth())
                .boxed()
                .sorted(Comparator.comparingInt(rank::applyAsInt))
                .mapToInt(k -> k)
                .toArray();
        return run(a.reordered(order).tensor(), b.reordered(order).tensor(), "f32/split=" + splits);
    }

    private float[] run(Tensor left, Tensor right, String accumulator) {
        return Gemm.of(left, right)
                .withStart(Tensor.of(addends, a.rows(), b.rows()))
                .withAccumulator(Accumulator.parse(accumulator))
                .run()
                .toFloatArray();
    }

    /** By how much the noise bound must grow, where rounding errors are not independent, as in a sum of equal terms. */
    double widening() {
        double widening = 1;
        for (float[] sums : inF32) {
            for (int i = 0; i < sums.length; i++) {
                double noise = estimates.noise() * estimates.reaches()[i];
                if (noise > 0) {
                    widening = Math.max(
                            widening, HEADROOM * Math.abs(sums[i] - estimates.values()[i]) / noise);
                }
            }
        }
        return widening;
    }

    /** How many of {@code count} elements are copies of each other, as under constant operands, and so count as one. */
    double copies(long count) {
        double[] values =
                Arrays.stream(estimates.values()).filter(value -> value != 0).toArray();
        long distinct = Arrays.stream(values)
                .map(value -> Math.abs(Math.scalb(value, -Math.getExponent(value))))
                .distinct()
                .count();
        return 2 * distinct > values.length ? 1 : (double) count / (double) Math.max(distinct, 1);
    }

    /** Their errors, weighed under a noise bound that is this much wider. */
    List<Peer> all(double widening) {
        List<Peer> peers = new ArrayList<>();
        inF32.forEach(
                sums -> peers.add(new Peer(errors(sums, estimates.withNoiseTimes(widening)), OTHER_ORDERS, false)));
        Matrix left = a.roundedTo(units.inputs(), Rounding.NEAREST_EVEN);
        Matrix right = b.roundedTo(units.inputs(), Rounding.NEAREST_EVEN);
        Estimates rounded = Estimates.of(left, right, addends, units.step()).withNoiseTimes(widening);
        Tensor codesA = left.tensor().cast(units.inputs());
        Tensor codesB = right.tensor().cast(units.inputs());
        for (String chip : units.chips()) {
            for (int splits = 1; splits <= 2; splits++) {
                peers.add(new Peer(errors(run(codesA, codesB, chip + "/split=" + splits), rounded), OTHER_CHIPS, true));
            }
        }
        return peers;
    }

    // The rows were scaled, so the step is taken without regard to the type's range.
    private Tally errors(float[] sums, Estimates right) {
        Tally tally = new Tally();
        for (int i = 0; i < sums.length; i++) {
            double value = right.values()[i];
            if (right.reaches()[i] > 0 && Double.isFinite(right.radius(i))) {
                double step = Math.scalb(
                        1.0, Math.getExponent(value) - replay.store().grid().mantissaBits());
                tally.add(sums[i] - value, value, right.reaches()[i], right.radius(i), step);
            }
        }
        return tally;
    }
}
