package dev.fewbits.internal.judge;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Rounding;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.internal.judge.Decoding.Cells;
import dev.fewbits.tensor.Tensor;
import java.util.function.DoubleUnaryOperator;

/** One product with a single matrix B, and the output that a kernel gave for it. */
public final class Dump {
    public final Gemm gemm;
    public final Tensor output;
    public final int m;
    public final int n;
    public final int k;

    /** The type that the kernel rounds its results to. The output may hold them in a wider one. */
    public final Format type;

    /** Whether the operands were built so that no order of summation rounds. */
    public final boolean sumsAreExact;

    /** What a correct kernel does. */
    public final Replay right;

    private final Cells actual;
    private final Cells start;
    private final Cells bias;

    public Dump(Gemm gemm, Tensor output, boolean sumsAreExact) {
        this.sumsAreExact = sumsAreExact;
        this.gemm = gemm;
        this.output = output;
        m = Math.toIntExact(gemm.m());
        n = Math.toIntExact(gemm.n());
        k = gemm.k();
        type = gemm.output();
        actual = Decoding.cells(output);
        start = gemm.start().map(Decoding::cells).orElse((_, _) -> 0);
        bias = gemm.bias().map(Decoding::cells).orElse((_, _) -> 0);
        // An f64 or int32 output may hold a result more exactly than f32 does.
        DoubleUnaryOperator rounding =
                type.bits() < Float.SIZE || output.format().equals(Formats.F32)
                        ? Decoding.rounding(type.bits() < Float.SIZE ? type : Formats.F32, Rounding.NEAREST_EVEN)
                        : DoubleUnaryOperator.identity();
        right = new Replay(
                Side.of(gemm.a()),
                Side.of(gemm.b()),
                null,
                true,
                true,
                new Replay.Store(rounding, index -> index, _ -> false));
    }

    public long size() {
        return (long) m * n;
    }

    public double products() {
        return (double) size() * k;
    }

    public double actual(int row, int column) {
        return actual.at(row, column);
    }

    /** What the output holds where the replay puts this result. */
    public double actual(Replay replay, int row, int column) {
        long place = replay.place(row, column);
        return place == (long) row * n + column ? actual(row, column) : actual((int) (place / n), (int) (place % n));
    }

    public float start(int row, int column) {
        return (float) start.at(row, column);
    }

    public float bias(int column) {
        return (float) bias.at(0, column);
    }

    /** What the replay adds to the sum of the products. */
    public double addend(Replay replay, int row, int column) {
        return (replay.addsStart() ? (double) start(row, column) : 0) + (replay.addsBias() ? bias(column) : 0);
    }

    /** The product of these operands, which stand for the patch, with the replay's share of the start and the bias. */
    public Gemm withAddends(Gemm product, Replay replay, Patch patch) {
        int width = patch.columns().length;
        Gemm result = product;
        if (replay.addsStart() && gemm.start().isPresent()) {
            float[] values = new float[patch.size()];
            for (int i = 0; i < values.length; i++) {
                values[i] = start(patch.row(i), patch.column(i));
            }
            result = result.withStart(Tensor.of(values, patch.rows().length, width));
        }
        if (replay.addsBias() && gemm.bias().isPresent()) {
            float[] values = new float[width];
            for (int i = 0; i < width; i++) {
                values[i] = bias(patch.columns()[i]);
            }
            result = result.withBias(Tensor.of(values));
        }
        return result;
    }
}
