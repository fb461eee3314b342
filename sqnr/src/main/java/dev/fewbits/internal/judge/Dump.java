package dev.fewbits.internal.judge;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.formats.Rounding;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.internal.judge.Decoding.Cells;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.DoubleUnaryOperator;

/** One product with a single matrix B, and the output that a kernel gave for it. */
public final class Dump {
    /**
     * The place of a product among those of a batch or a grouped GEMM.
     *
     * @param top its first row in the whole output
     */
    public record Group(List<Gemm> all, int index, int top) {}

    public final Group group;
    public final Gemm gemm;
    public final Tensor output;
    public final int m;
    public final int n;
    public final int k;

    /** The type that the kernel rounds its results to. The output may hold them in a wider one. */
    public final FloatFormat type;

    /** Whether the operands were built so that no order of summation rounds. */
    public final boolean sumsAreExact;

    /** What a correct kernel does. */
    public final Replay right;

    private final Cells actual;
    private final Cells start;
    private final Cells bias;

    public Dump(Gemm gemm, Tensor output, boolean sumsAreExact) {
        this(new Group(List.of(gemm), 0, 0), output, sumsAreExact);
    }

    private Dump(Group group, Tensor output, boolean sumsAreExact) {
        this.group = group;
        gemm = group.all.get(group.index);
        this.sumsAreExact =
                sumsAreExact || (output.format().equals(Formats.INT32) && isInteger(gemm.a()) && isInteger(gemm.b()));
        this.output = output;
        m = Math.toIntExact(gemm.m());
        n = Math.toIntExact(gemm.n());
        k = gemm.k();
        type = gemm.output().bits() == Short.SIZE ? (FloatFormat) gemm.output() : Formats.F32;
        actual = Decoding.cells(output);
        start = gemm.start().map(Decoding::cells).orElse((_, _) -> 0);
        bias = gemm.bias().map(Decoding::cells).orElse((_, _) -> 0);
        // An f64 or int32 output may hold a result more exactly than f32 does.
        DoubleUnaryOperator rounding =
                type.bits() < Float.SIZE || output.format().equals(Formats.F32)
                        ? Decoding.rounding(type, Rounding.NEAREST_EVEN)
                        : DoubleUnaryOperator.identity();
        right = new Replay(
                OperandAsRead.of(gemm.a()),
                OperandAsRead.of(gemm.b()),
                null,
                true,
                true,
                new Replay.Store((_, _, value) -> value, rounding, type, index -> index, _ -> false));
    }

    /** One for each product that has rows, of an output that holds the rows of all in turn. */
    public static List<Dump> ofEach(List<Gemm> parts, Tensor output, boolean sumsAreExact) {
        Tensor rows = output.reshape(output.rows(), output.columns());
        List<Dump> dumps = new ArrayList<>();
        int top = 0;
        for (int index = 0; index < parts.size(); index++) {
            int height = Math.toIntExact(parts.get(index).m());
            if (height > 0) {
                dumps.add(new Dump(new Group(parts, index, top), rows.slice(0, top, top + height), sumsAreExact));
            }
            top += height;
        }
        return dumps;
    }

    private static boolean isInteger(Operand operand) {
        return operand.quantized().isEmpty()
                && operand.elements().format() instanceof IntFormat format
                && format.bits() <= Byte.SIZE;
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
        return (replay.addsStart() ? start.at(row, column) : 0) + (replay.addsBias() ? bias.at(0, column) : 0);
    }

    double[] addends(Replay replay, Patch patch) {
        double[] addends = new double[patch.size()];
        if (gemm.start().isPresent() || gemm.bias().isPresent()) {
            Arrays.setAll(addends, i -> addend(replay, patch.row(i), patch.column(i)));
        }
        return addends;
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
