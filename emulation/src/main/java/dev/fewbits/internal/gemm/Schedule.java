package dev.fewbits.internal.gemm;

import dev.fewbits.chips.MatrixModel;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.gemm.ScaleOrder;
import dev.fewbits.quant.Granularity;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How a checked request cuts K. Split-K makes slices; within them, scales that are applied after summing make
 * segments; within those, promotion makes intervals. The accumulator runs over one interval at a time.
 */
public final class Schedule {
    /** What sums an interval. */
    public enum Kind {
        EXACT,
        F32,
        INTEGER,
        CHIP
    }

    /** Products {@code from} (inclusive) to {@code to} (exclusive), with the number of their segment. */
    public record Interval(int from, int to, int segment, boolean endsSegment, boolean endsSlice) {}

    public final Gemm gemm;
    public final Accumulator accumulator;
    public final ScaleOrder order;
    public final Kind kind;
    public final @Nullable MatrixModel model;

    /** Whether segments' sums are multiplied by scales. */
    public final boolean scalesSums;

    /** Whether intervals are added to an f32 sum, rather than each being a whole segment. */
    public final boolean promotes;

    /** Whether the accumulator itself starts from c, rather than the f32 total. */
    public final boolean accumulatorTakesStart;

    /** Whether the result is the real value of everything, rounded once. */
    public final boolean roundsOnce;

    /** Whether an integer sum must fit int32, as on a chip. */
    public final boolean limitsToInt32;

    /** The sum at which that accumulator overflows, or infinity. */
    public final double int32Limit;

    /** In the order of k. Empty if K is 0. */
    public final List<Interval> intervals;

    /** The first k of each segment. */
    public final int[] segmentStarts;

    public Schedule(Gemm gemm) {
        this.gemm = gemm;
        model = gemm.check().orElse(null);
        accumulator = gemm.accumulator();
        order = gemm.scaleOrder();
        kind = switch (accumulator.name()) {
            case "exact" -> Kind.EXACT;
            case "f32", "native" -> Kind.F32;
            default -> model == null ? Kind.INTEGER : Kind.CHIP;
        };
        scalesSums = scalesSums(gemm.a()) || scalesSums(gemm.b());
        promotes = accumulator.promotion() > 0 && kind != Kind.INTEGER;
        accumulatorTakesStart = !scalesSums && !promotes && kind != Kind.INTEGER;
        roundsOnce = accumulator.equals(Accumulator.EXACT) || gemm.output().equals(Formats.INT32);
        limitsToInt32 = kind == Kind.INTEGER && accumulator.isChip();
        double unit = gemm.a().elements().format().minPositive()
                * gemm.b().elements().format().minPositive();
        int32Limit = limitsToInt32 ? 0x1p31 * unit : Double.POSITIVE_INFINITY;
        List<Integer> starts = new ArrayList<>();
        intervals = cut(starts);
        segmentStarts = starts.stream().mapToInt(Integer::intValue).toArray();
    }

    private boolean scalesSums(Operand operand) {
        return operand.quantized().isPresent()
                && order != ScaleOrder.DEQUANTIZE
                && (order != ScaleOrder.INSTRUCTION
                        || operand.quantized().get().scales().tensorScale().isPresent());
    }

    private List<Interval> cut(List<Integer> segmentStarts) {
        int k = gemm.k();
        int step = model == null ? 1 : model.span();
        int sliceLength = Math.ceilDiv(Math.ceilDiv(k, accumulator.splits()), step) * step;
        int intervalLength = promotes ? accumulator.promotion() : k;
        List<Interval> cuts = new ArrayList<>();
        for (int start = 0; start < k; ) {
            int sliceEnd = nextMultiple(start, sliceLength, k);
            int end = nextMultiple(start, blockLength(gemm.a()), nextMultiple(start, blockLength(gemm.b()), sliceEnd));
            for (int from = start; from < end; ) {
                int to = from + Math.min(intervalLength, end - from);
                cuts.add(new Interval(from, to, segmentStarts.size(), to == end, to == sliceEnd));
                from = to;
            }
            segmentStarts.add(start);
            start = end;
        }
        return List.copyOf(cuts);
    }

    private long blockLength(Operand operand) {
        return scalesSums(operand) && order != ScaleOrder.INSTRUCTION
                ? operand.quantized().orElseThrow().scheme().granularity().blockColumns()
                : Granularity.WHOLE_AXIS;
    }

    private static int nextMultiple(int position, long length, int limit) {
        return (int) Math.min(position - position % length + length, limit);
    }

    public int longestInterval() {
        return intervals.stream().mapToInt(each -> each.to - each.from).max().orElse(0);
    }

    /** Whether the result is a chip's accumulator as it stands, on a chip whose NaNs differ by their cause. */
    public boolean keepsNans() {
        return model != null
                && model.operandNanBits().isPresent()
                && accumulatorTakesStart
                && intervals.size() == 1
                && accumulator.splits() == 1
                && gemm.bias().isEmpty()
                && gemm.output().equals(Formats.F32);
    }

    /** The f32 bits that every NaN in the result has, unless it {@link #keepsNans}. */
    public int nanBits() {
        return model == null ? Float.floatToRawIntBits(Float.NaN) : model.nanBits();
    }
}
