package dev.fewbits.internal.judge;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Gemm;
import java.util.BitSet;
import java.util.function.Function;
import java.util.stream.IntStream;

/** For each element of a patch, the f32 results that a replay can give: those within an error of a value. */
public final class Windows {
    private static final int FEW_ELEMENTS = 16;

    public final Patch patch;
    private final Dump dump;
    private final Replay replay;
    private final double[] values;
    private final double[] errors;

    private Windows(Dump dump, Replay replay, Patch patch, double[] values, double[] errors) {
        this.dump = dump;
        this.replay = replay;
        this.patch = patch;
        this.values = values;
        this.errors = errors;
    }

    /** The exact values, and the bound for summing in f32 in any order. */
    public static Windows anyOrder(Dump dump, Replay replay, Format dequantized, Patch patch) {
        return anyOrder(dump, replay, dequantized, patch, Estimates::exact);
    }

    public static Windows anyOrder(
            Dump dump, Replay replay, Format dequantized, Patch patch, Function<Gemm, Estimates> method) {
        BitSet brokenRows = new BitSet();
        BitSet brokenColumns = new BitSet();
        Gemm product = Gemm.of(
                Rows.values(replay.a(), patch.rows(), dequantized, brokenRows),
                Rows.values(replay.b(), patch.columns(), dequantized, brokenColumns));
        Estimates estimates = method.apply(dump.withAddends(product, replay, patch));
        double[] values = estimates.values;
        int width = patch.columns().length;
        for (int i = 0; !(brokenRows.isEmpty() && brokenColumns.isEmpty()) && i < values.length; i++) {
            if (brokenRows.get(i / width) || brokenColumns.get(i % width)) {
                values[i] = Double.NaN;
            }
        }
        double[] errors = dump.sumsAreExact ? new double[values.length] : estimates.errors;
        return new Windows(dump, replay, patch, values, errors);
    }

    /** The very results of a request on the patch. */
    public static Windows exactly(Dump dump, Replay replay, Patch patch, Gemm request) {
        Backend backend = patch.size() <= FEW_ELEMENTS ? Backends.scalar() : Backends.java();
        float[] results = backend.run(request).toFloatArray();
        double[] values =
                IntStream.range(0, results.length).mapToDouble(i -> results[i]).toArray();
        return new Windows(dump, replay, patch, values, new double[values.length]);
    }

    /**
     * These any-order windows moved to a chip's results. The matrix unit's sums are taken bit for bit; what is left of the
     * bound covers the f32 steps that scale and join those {@code sums}, which kernels order and fuse as they like.
     */
    public Windows around(Windows chip, int sums) {
        double share = Math.min(
                2.0 * (sums + Estimates.OTHER_ROUNDINGS) / (replay.a().walk().length() + Estimates.OTHER_ROUNDINGS), 1);
        double[] slack = new double[errors.length];
        for (int i = 0; i < slack.length; i++) {
            slack[i] = errors[i] * share;
        }
        return new Windows(dump, replay, patch, chip.values, slack);
    }

    public double value(int element) {
        return values[element];
    }

    public double error(int element) {
        return errors[element];
    }

    /** The value as it would be stored. */
    public double stored(int element) {
        return replay.stored(values[element]);
    }

    public double actual(int element) {
        return dump.actual(replay, patch.row(element), patch.column(element));
    }

    public boolean predicts(int element) {
        return replay.predicts(patch.row(element), patch.column(element));
    }

    public boolean admits(int element, double actual) {
        return replay.admits(actual, values[element], errors[element]);
    }

    public boolean rejects(int element) {
        return predicts(element) && !admits(element, actual(element));
    }

    public boolean admitAll() {
        return IntStream.range(0, values.length).noneMatch(this::rejects);
    }

    /** The distance between neighbours of the output's type, near a value. */
    public double step(double value) {
        return dump.type.equals(Formats.F16)
                ? Math.max(Math.ulp((float) value) * 0x1p13, 0x1p-24)
                : Math.ulp((float) value) * (dump.type.equals(Formats.BF16) ? 0x1p16 : 1);
    }
}
