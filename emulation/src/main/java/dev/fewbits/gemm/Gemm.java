package dev.fewbits.gemm;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Request;
import dev.fewbits.chips.MatrixModel;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * C = A[M, K] · B[N, K]ᵀ, with every rounding stated, so that each backend gives the same bits. Immutable.
 *
 * <p>Axes before the last two are a batch: they must be equal in A and B, or missing from one of them. Scales are
 * applied in the {@link ScaleOrder}, products are summed by the {@link Accumulator}, the bias is added in f32, and the
 * result is rounded to nearest-even in the output format, overflowing to infinity.
 */
public final class Gemm implements Request<Tensor> {
    private static final List<Format> OUTPUTS = List.of(Formats.F32, Formats.BF16, Formats.F16, Formats.INT32);

    private final Operand a;
    private final Operand b;
    private final Options options;
    private final long[] shape;

    /** What the caller stated. It is changed only before the request that holds it is made. */
    private static final class Options {
        @Nullable
        Accumulator accumulator;

        @Nullable
        ScaleOrder order;

        @Nullable
        Tensor start;

        @Nullable
        Tensor bias;

        Format dequantized = Formats.F32;
        Format output = Formats.F32;
    }

    private Gemm(Operand a, Operand b, Options options) {
        this.a = a;
        this.b = b;
        this.options = options;
        shape = GemmShapes.result(a, b);
    }

    public static Gemm of(Operand a, Operand b) {
        return new Gemm(a, b, new Options());
    }

    public static Gemm of(Tensor a, Tensor b) {
        return of(Operand.of(a), Operand.of(b));
    }

    public static Gemm of(Tensor a, QuantizedTensor b) {
        return of(Operand.of(a), Operand.of(b));
    }

    public static Gemm of(QuantizedTensor a, QuantizedTensor b) {
        return of(Operand.of(a), Operand.of(b));
    }

    private Gemm with(Operand newA, Operand newB, Consumer<Options> change) {
        Options copy = new Options();
        copy.accumulator = options.accumulator;
        copy.order = options.order;
        copy.start = options.start;
        copy.bias = options.bias;
        copy.dequantized = options.dequantized;
        copy.output = options.output;
        change.accept(copy);
        return new Gemm(newA, newB, copy);
    }

    /** This request on other operands, whose result must have the same shape if there is a bias or a start. */
    public Gemm withOperands(Operand newA, Operand newB) {
        Gemm changed = with(newA, newB, copy -> {});
        changed = options.bias == null ? changed : changed.withBias(options.bias);
        return options.start == null ? changed : changed.withStart(options.start);
    }

    public Gemm withAccumulator(Accumulator accumulator) {
        return with(a, b, copy -> copy.accumulator = accumulator);
    }

    public Gemm withScaleOrder(ScaleOrder order) {
        return with(a, b, copy -> copy.order = order);
    }

    /** {@link ScaleOrder#DEQUANTIZE} with the values of quantized operands rounded to bf16 or f16, as in W4A16 kernels. */
    public Gemm withDequantizedFormat(Format format) {
        requireOneOf("dequantized format", format, OUTPUTS.subList(0, 3));
        return with(a, b, copy -> {
            copy.order = ScaleOrder.DEQUANTIZE;
            copy.dequantized = format;
        });
    }

    /**
     * Starts from {@code c}, taken as f32 and shaped like the result. The accumulator itself starts there, as in a matrix
     * instruction, unless sums are scaled or promoted afterwards: then the f32 total does.
     */
    public Gemm withStart(Tensor c) {
        return with(a, b, copy -> copy.start = fitted("starting accumulator", c, shape));
    }

    /** Adds one value per column of the result, taken as f32, after everything else. */
    public Gemm withBias(Tensor bias) {
        return with(a, b, copy -> copy.bias = fitted("bias", bias, n()));
    }

    /** f32, bf16 or f16; or int32 for integers without scales, where a sum that does not fit is refused. */
    public Gemm withOutput(Format format) {
        requireOneOf("output format", format, OUTPUTS);
        return with(a, b, copy -> copy.output = format);
    }

    private static void requireOneOf(String what, Format format, List<Format> choices) {
        if (!choices.contains(format)) {
            throw new BadInputException("a GEMM's " + what + " is one of " + choices + ", not " + format);
        }
    }

    private Tensor fitted(String what, Tensor given, long... needed) {
        if (!Shapes.equalApartFromOnes(given.shape(), needed)) {
            throw new BadInputException("the " + what + " has the shape " + Arrays.toString(given.shape()) + ", but "
                    + a + " times " + b + " needs " + Arrays.toString(needed));
        }
        return given.reshape(needed);
    }

    /** Runs on {@link Backends#java()}. */
    public Tensor run() {
        return Backends.java().run(this);
    }

    public Operand a() {
        return a;
    }

    public Operand b() {
        return b;
    }

    /** The rows of the result, over the whole batch. */
    public long m() {
        return Shapes.rows(shape);
    }

    public long n() {
        return Shapes.columns(shape);
    }

    public int k() {
        return (int) a.elements().columns();
    }

    /** The shape of the result. */
    public long[] shape() {
        return shape.clone();
    }

    /** The stated accumulator; otherwise {@code integer} where both sides reach it as integers, and else {@code f32}. */
    public Accumulator accumulator() {
        return options.accumulator != null ? options.accumulator : GemmRules.usualAccumulator(this, options.order);
    }

    /**
     * The stated order; otherwise {@code instruction} where the chip has one for these operands; {@code dequantize} where
     * scales cannot be taken out of the sum, or under {@code f32} and {@code exact} for MX, NVFP4 and weight-only
     * blocks; and else {@code a-then-b}.
     */
    public ScaleOrder scaleOrder() {
        return options.order != null ? options.order : GemmRules.usualOrder(a, b, accumulator());
    }

    /** What quantized operands are rounded to under {@link ScaleOrder#DEQUANTIZE}. */
    public Format dequantizedFormat() {
        return options.dequantized;
    }

    public Optional<Tensor> start() {
        return Optional.ofNullable(options.start);
    }

    public Optional<Tensor> bias() {
        return Optional.ofNullable(options.bias);
    }

    public Format output() {
        return options.output;
    }

    /**
     * Checks that the options fit the operands and each other, as every backend does first, and returns the chip's model
     * for them. It is empty for the other accumulators, and for a chip's int32 sums.
     *
     * @throws BadInputException naming both sides, if they do not fit
     */
    public Optional<MatrixModel> check() {
        return GemmRules.check(this);
    }

    /** The plain products, with one matrix B each, whose rows in turn make up the result. */
    public List<Gemm> parts() {
        long[] batch = GemmShapes.batch(b);
        for (int axis = 0; axis < batch.length; axis++) {
            if (batch[axis] != 1) {
                return partsAlong(axis, batch[axis]);
            }
        }
        return List.of(this);
    }

    private List<Gemm> partsAlong(int axis, long length) {
        List<Gemm> parts = new ArrayList<>();
        for (long i = 0; i < length; i++) {
            Operand partOfA = a.elements().rank() < 3 ? a : a.slice(axis, i, i + 1);
            Tensor start = options.start == null ? null : options.start.slice(axis, i, i + 1);
            parts.addAll(with(partOfA, b.slice(axis, i, i + 1), copy -> copy.start = start)
                    .parts());
        }
        return parts;
    }

    @Override
    public Class<Tensor> resultType() {
        return Tensor.class;
    }

    @Override
    public String toString() {
        return "Gemm[" + a + " × " + b + ", " + accumulator() + ", " + scaleOrder()
                + (options.dequantized.equals(Formats.F32) ? "" : " to " + options.dequantized)
                + (options.start == null ? "" : ", start") + (options.bias == null ? "" : ", bias") + ", " + output()
                + "]";
    }
}
