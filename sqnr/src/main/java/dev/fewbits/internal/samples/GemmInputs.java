package dev.fewbits.internal.samples;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.internal.judge.Decoding.Cells;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import java.util.function.LongToDoubleFunction;
import java.util.function.Supplier;

/** The operands of a GEMM kit's cases, each built so that some faults cannot hide. */
public final class GemmInputs {
    /** One case. It is {@code exact} if every order of summation, on every chip, gives the exact sum. */
    public record Input(String name, String purpose, boolean exact, Supplier<Gemm> gemm) {}

    private static final double MEAN_SMALL_PRODUCT = 6.25;

    /** Partial sums of more products grow so large that a right matrix unit's rounding hides what is left of them. */
    private static final int MOST_CANCELLED = 256;

    private final OperandKind a;
    private final OperandKind b;
    private final int m;
    private final int n;
    private final int k;
    private final Format output;
    private final long seed;

    public GemmInputs(OperandKind a, OperandKind b, int[] shape, Format output, long seed) {
        this.a = a;
        this.b = b;
        m = shape[0];
        n = shape[1];
        k = shape[2];
        this.output = output;
        this.seed = seed;
    }

    public List<Input> all() {
        return List.of(
                random("random", "Gaussian values of uneven size"),
                input(
                        "ties",
                        "whole sums that any order adds exactly, many of them midpoints of the output",
                        true,
                        this::ties),
                input(
                        "codes-a",
                        "the finite codes of A, each picked out by a single 1 in B",
                        false,
                        _ -> Gemm.of(everyCode(a, m, n), picking(b, n))),
                input(
                        "codes-b",
                        "the finite codes of B, each picked out by a single 1 in A",
                        false,
                        _ -> Gemm.of(picking(a, m), everyCode(b, n, m))),
                both("zero-blocks", "blocks and whole rows of zeros", this::zeroBlocks),
                both("scales", "unequal scales, and zero points at both ends of their range", this::unequalScales),
                input("edges", "only the first and the last few products are not zero", false, this::edges),
                input("cancellation", "partial sums grow large and then cancel", false, this::cancellation));
    }

    public Input random(String name, String purpose) {
        return input(name, purpose, false, random -> Gemm.of(gaussian(a, m, random), gaussian(b, n, random)));
    }

    private interface Making {
        Operand of(OperandKind kind, int rows, Random random);
    }

    private Input both(String name, String purpose, Making making) {
        return input(name, purpose, false, random -> Gemm.of(making.of(a, m, random), making.of(b, n, random)));
    }

    private Input input(String name, String purpose, boolean exact, Function<Random, Gemm> make) {
        return new Input(
                name,
                purpose,
                exact,
                () -> make.apply(new Random(31 * seed + name.hashCode())).withOutput(output));
    }

    private Tensor tabulate(Format format, int rows, Cells cells) {
        return Samples.tabulate(format, i -> cells.at((int) (i / k), (int) (i % k)), rows, k);
    }

    /** Values of about 1, quantized. Bare integers and static scales are given a range that fits. */
    private Operand quantized(OperandKind kind, int rows, Cells cells) {
        Scheme scheme = kind.scheme();
        if (scheme == null) {
            double spread =
                    kind.format() instanceof IntFormat ? Math.min(kind.format().max() / 4, 4) : 1;
            return Operand.of(tabulate(kind.format(), rows, (row, column) -> spread * cells.at(row, column)));
        }
        Tensor values = tabulate(Formats.F32, rows, cells);
        return Operand.of(
                scheme.scaleRule().method() == ScaleRule.Method.GIVEN
                        ? scheme.quantize(
                                values,
                                scales(scheme, rows, _ -> 8 / scheme.scaleRule().max(), _ -> 0, 1))
                        : scheme.quantize(values));
    }

    private Scales scales(Scheme scheme, int rows, LongToDoubleFunction scale, LongToDoubleFunction zero, float outer) {
        long[] grid = scheme.grid(rows, k).shape();
        Scales scales = Scales.of(Samples.tabulate(scheme.scaleRule().scaleFormat(), scale, grid));
        scales = scheme.scaleRule().isTwoLevel() ? scales.withTensorScale(outer) : scales;
        return scheme.zeroPointFormat()
                .map(format -> Samples.tabulate(format, zero, grid))
                .map(scales::withZeroPoints)
                .orElse(scales);
    }

    /** Codes whose elements are their values. */
    private Operand unscaled(OperandKind kind, Tensor codes) {
        return kind.of(codes, scheme -> {
            double middle = kind.format().min() + (1 << (kind.format().bits() - 1));
            boolean floats = scheme.scaleRule().zeroPoint() == ZeroPoint.FLOAT;
            return scales(scheme, (int) codes.rows(), _ -> 1, _ -> floats ? middle : 0, 1);
        });
    }

    private Operand gaussian(OperandKind kind, int rows, Random random) {
        double[] sizes = random.doubles(rows, 0.25, 1.5).toArray();
        return quantized(kind, rows, (row, _) -> sizes[row] * random.nextGaussian());
    }

    private Gemm ties(Random random) {
        // Half of the sums between 2^8 and 2^9 are midpoints of bf16, and likewise from 2^11 for f16.
        int terms = (int) Math.min((output.equals(Formats.BF16) ? 384 : 3072) / MEAN_SMALL_PRODUCT, k);

        Cells sparse =
                (row, column) -> (long) ((row + column) % k) * terms % k < terms ? random.nextInt(1, 5) * unit(a) : 0;
        return Gemm.of(
                unscaled(a, tabulate(a.format(), m, sparse)),
                unscaled(b, tabulate(b.format(), n, (_, _) -> random.nextInt(1, 5) * unit(b))));
    }

    private static double unit(OperandKind kind) {
        return Math.min(1, Math.scalb(1.0, Math.getExponent(kind.format().max()) - 2));
    }

    private Operand everyCode(OperandKind kind, int rows, int pickers) {
        long[] codes = KitValues.finiteCodes(kind.format(), Math.min(output.max(), 0x1p40));
        int picked = Math.min(pickers, k);
        int[] all = new int[Math.multiplyExact(rows, k)];
        Arrays.setAll(all, i -> (int) codes[(int) (((long) (i / k) * picked + i % k) % codes.length)]);
        return unscaled(kind, Tensor.ofCodes(kind.format(), all, rows, k));
    }

    private Operand picking(OperandKind kind, int rows) {
        return unscaled(kind, tabulate(kind.format(), rows, (row, column) -> column == row % k ? unit(kind) : 0));
    }

    private Operand zeroBlocks(OperandKind kind, int rows, Random random) {
        return quantized(kind, rows, KitValues.withZeroBlocks(kind.scheme(), rows, k, random));
    }

    private Operand unequalScales(OperandKind kind, int rows, Random random) {
        Format format = kind.format();
        double spread = Math.min(format.max() / 3, 4);
        double centre = format.min() == 0 ? format.max() / 2 : 0;
        Tensor codes = tabulate(format, rows, (_, _) -> centre + spread * random.nextGaussian());
        return kind.of(codes, scheme -> {
            boolean integers = scheme.scaleRule().zeroPoint() == ZeroPoint.INT;
            double[] zeros = {format.min(), Math.floor(centre), format.max(), Math.floor(centre) + 1};
            return scales(
                    scheme,
                    rows,
                    _ -> StrictMath.pow(2, random.nextDouble(-6, -1)),
                    block -> integers ? zeros[(int) ((block + block / 4) % 4)] : random.nextGaussian(),
                    0.75f);
        });
    }

    private Gemm edges(Random random) {
        return Gemm.of(
                quantized(
                        a, m, (row, column) -> column == 0 || column >= k - 1 - row % 4 ? 1 + random.nextDouble() : 0),
                gaussian(b, n, random));
    }

    private Gemm cancellation(Random random) {
        double[] sizes = random.doubles(k / 2 + 1, 0.5, 1).toArray();
        Cells mirrored = (_, column) -> sizes[Math.min(column, k - 1 - column)] * (1 + random.nextGaussian() / 16);
        return Gemm.of(
                quantized(
                        a,
                        m,
                        (row, column) ->
                                Math.min(column, k - 1 - column) < MOST_CANCELLED ? mirrored.at(row, column) : 0),
                quantized(b, n, (row, column) -> (2 * column < k ? 1 : -1) * mirrored.at(row, column)));
    }
}
