package dev.fewbits.internal.gemm;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.internal.cpu.TileKernels;
import dev.fewbits.internal.work.Workers;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** One plain product, with one matrix B, ready to run: its schedule, its two sides, and what is added to it. */
public final class Product {
    public final Schedule schedule;
    public final Side a;
    public final Side b;
    public final IntFunction<TileKernels> kernels;

    private final Format output;
    private final @Nullable Tensor start;
    private final double[] bias;

    /** On the scalar twin. */
    public Product(Gemm gemm) {
        this(gemm, TileKernels::new);
    }

    public Product(Gemm gemm, IntFunction<TileKernels> kernels) {
        this.kernels = kernels;
        schedule = new Schedule(gemm);
        a = new Side(schedule, gemm.a(), kernels);
        b = new Side(schedule, gemm.b(), kernels);
        output = gemm.output();
        start = gemm.start().orElse(null);
        bias = new double[gemm.bias().isPresent() ? Math.toIntExact(gemm.n()) : 0];
        for (int column = 0; column < bias.length; column++) {
            bias[column] = narrowed(gemm.bias().orElseThrow().get(column));
        }
    }

    private double narrowed(double addend) {
        return output.equals(Formats.INT32) ? addend : (float) addend;
    }

    /** The workers that may touch the inputs and {@code results}. */
    public Workers able(Workers workers, Tensor... results) {
        return able(schedule.gemm, workers, results);
    }

    static Workers able(Gemm gemm, Workers workers, Tensor... results) {
        List<Tensor> tensors = new ArrayList<>(List.of(results));
        gemm.start().ifPresent(tensors::add);
        for (Operand operand : List.of(gemm.a(), gemm.b())) {
            tensors.add(operand.elements());
            operand.quantized().ifPresent(quantized -> {
                tensors.add(quantized.scales().multipliers());
                quantized.scales().zeroPoints().ifPresent(tensors::add);
            });
        }
        return workers.reaching(tensors.toArray(Tensor[]::new));
    }

    public boolean hasStart() {
        return start != null;
    }

    public boolean hasBias() {
        return bias.length > 0;
    }

    public double start(long row, long column) {
        if (start == null) {
            return 0;
        }
        long code = Packing.read(start, row, column);
        return start.format().equals(Formats.F32)
                ? Float.intBitsToFloat((int) code)
                : narrowed(start.format().decode(code));
    }

    /** −0 where there is none, which changes no sum. */
    public double bias(long column) {
        return bias.length == 0 ? -0.0 : bias[(int) column];
    }

    /** Rounds an element to the output format. */
    public long encode(double value) {
        if (output.equals(Formats.F32)) {
            return Double.isNaN(value) && !schedule.keepsNans()
                    ? schedule.nanBits()
                    : Float.floatToRawIntBits((float) value);
        }
        double signed = Double.isNaN(value) ? Math.copySign(Double.NaN, schedule.nanBits()) : value;
        try {
            return output.encode(signed, Rounding.NEAREST_EVEN, Overflow.NON_FINITE);
        } catch (BadInputException e) {
            throw new BadInputException("the sum " + value + " does not fit " + output + ": ask for f32 output", e);
        }
    }

    /** How many products of integers f32 can sum from zero without loss; 0 for other accumulators. */
    public int productsThatFitF32() {
        return schedule.kind == Schedule.Kind.INTEGER ? (int) (0x1p24 / (a.mostSteps * b.mostSteps)) : 0;
    }

    /** Whether the products of an interval, summed from zero in double, lose nothing. */
    public boolean sumsFitDoubles() {
        int longest = schedule.longestInterval();
        return a.places + b.places + Integer.SIZE - Integer.numberOfLeadingZeros(longest) <= Double.PRECISION;
    }
}
