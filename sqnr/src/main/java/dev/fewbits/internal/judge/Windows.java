package dev.fewbits.internal.judge;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.gemm.Gemm;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;

/** For each element of a patch, the f32 results that a replay can give. */
public final class Windows {
    private static final int FEW_PRODUCTS = 1 << 12;

    public final Patch patch;
    final Replay replay;
    final Estimates estimates;
    private final Dump dump;

    Windows(Dump dump, Replay replay, Patch patch, Estimates estimates) {
        this.dump = dump;
        this.replay = replay;
        this.patch = patch;
        this.estimates = estimates;
    }

    /** Around the real values, for sums in f32 or on a matrix unit that keeps as many bits. */
    static Windows bounded(Dump dump, Replay replay, Arithmetic arithmetic, Patch patch, double widening) {
        BitSet brokenRows = new BitSet();
        BitSet brokenColumns = new BitSet();
        Matrix a = Rows.values(replay.a(), patch.rows(), arithmetic, brokenRows);
        Matrix b = Rows.values(replay.b(), patch.columns(), arithmetic, brokenColumns);
        double[] addends = dump.addends(replay, patch);
        Estimates estimates = dump.sumsAreExact
                ? Estimates.exact(a, b, addends)
                : Estimates.of(a, b, addends, Units.of(replay).step()).withNoiseTimes(widening);
        for (int i = 0; !(brokenRows.isEmpty() && brokenColumns.isEmpty()) && i < patch.size(); i++) {
            if (brokenRows.get(i / b.rows()) || brokenColumns.get(i % b.rows())) {
                estimates.values()[i] = Double.NaN;
            }
        }
        return new Windows(dump, arithmetic.epilogue().applyTo(dump, replay), patch, estimates);
    }

    /** Around the real values of the right replay. */
    public static Windows right(Dump dump, Patch patch) {
        return bounded(dump, dump.right, Arithmetic.plain(dump), patch, 1);
    }

    /** The very results of a request on the patch. */
    public static Windows exactly(Dump dump, Replay replay, Patch patch, Gemm request) {
        Backend backend = (long) patch.size() * dump.k <= FEW_PRODUCTS ? Backends.scalar() : Backends.java();
        float[] results = backend.run(request).toFloatArray();
        double[] values = new double[results.length];
        Arrays.setAll(values, i -> results[i]);
        return new Windows(dump, replay, patch, Estimates.around(values, new double[values.length], 0));
    }

    /** These results of a model, with room for scaling them in another order. */
    Windows scaledInAnyOrder() {
        double[] reaches = dump.addends(replay, patch);
        Arrays.setAll(reaches, i -> Math.abs(reaches[i]) + Math.abs(value(i)));
        return new Windows(dump, replay, patch, Estimates.around(estimates.values(), reaches, 0));
    }

    /** These values, with room for the f32 steps that scale and join so many sums, which kernels order as they like. */
    Windows joinedInAnyOrder(Windows bounded, int sums) {
        return new Windows(
                dump, replay, patch, Estimates.around(estimates.values(), bounded.estimates.reaches(), sums));
    }

    public double value(int element) {
        return estimates.values()[element];
    }

    /** The farthest that a result may lie from the value. */
    public double error(int element) {
        return Math.max(estimates.below(element), estimates.above(element));
    }

    /** The value as it would be stored. */
    public double stored(int element) {
        return replay.stored(patch.row(element), patch.column(element), value(element));
    }

    public double actual(int element) {
        return dump.actual(replay, patch.row(element), patch.column(element));
    }

    public boolean predicts(int element) {
        return replay.predicts(patch.row(element), patch.column(element));
    }

    public boolean rejects(int element) {
        return predicts(element)
                && !replay.admits(
                        patch.row(element),
                        patch.column(element),
                        actual(element),
                        value(element),
                        estimates.below(element),
                        estimates.above(element));
    }

    /** The indices in the output of the elements that are outside their windows. */
    List<Long> rejected() {
        return IntStream.range(0, patch.size())
                .filter(this::rejects)
                .mapToObj(i -> (long) patch.row(i) * dump.n + patch.column(i))
                .toList();
    }

    public boolean admitAll() {
        return IntStream.range(0, patch.size()).noneMatch(this::rejects);
    }

    /** The distance between neighbours of the output's type, near a value. */
    public double step(double value) {
        return dump.right.step(value);
    }
}
