package dev.fewbits.internal.gemm;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.ScaleOrder;
import dev.fewbits.internal.gemm.Schedule.Interval;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The scalar twin: what one element of a GEMM is. An instance belongs to one thread. */
public final class Definition {
    private final Schedule schedule;
    private final @Nullable ChipSteps chip;
    private final ExactSum exact = new ExactSum();
    private final float[] partials;

    public Definition(Schedule schedule, Side a) {
        this.schedule = schedule;
        chip = schedule.model == null ? null : new ChipSteps(schedule.model, a.minScaleExponent);
        partials = new float[schedule.accumulator.splits()];
    }

    /**
     * The element, ready to be rounded to the output format.
     *
     * @param bias −0 where there is none, which changes nothing
     */
    public double element(Row a, Row b, double start, double bias) {
        return schedule.roundsOnce ? realValue(a, b, start, bias) : stepwise(a, b, (float) start) + (float) bias;
    }

    private double realValue(Row a, Row b, double start, double bias) {
        exact.clear();
        exact.add(start);
        exact.add(bias);
        for (Interval interval : schedule.intervals) {
            double scaleA = a.scales[interval.segment()];
            double scaleB = b.scales[interval.segment()];
            for (int k = interval.from(); k < interval.to(); k++) {
                exact.addProduct(a.values[k] * scaleA, b.values[k] * scaleB);
            }
        }
        return exact.roundedToOdd();
    }

    private float stepwise(Row a, Row b, float start) {
        int slices = 0;
        float total = start;
        float dot = schedule.scalesSums ? 0 : start;
        for (Interval interval : schedule.intervals) {
            dot = schedule.accumulatorTakesStart ? sum(a, b, interval, dot) : dot + sum(a, b, interval, 0);
            if (interval.endsSegment()) {
                int segment = interval.segment();
                total = schedule.scalesSums
                        ? total + scaled(schedule.order, dot, a.scales[segment], b.scales[segment])
                        : dot;
                dot = 0;
            }
            if (interval.endsSlice()) {
                partials[slices++] = total;
                total = 0;
            }
        }
        return slices == 0 ? start : join(schedule.accumulator, partials, slices);
    }

    private float sum(Row a, Row b, Interval interval, float start) {
        int from = interval.from();
        int to = interval.to();
        return switch (schedule.kind) {
            case CHIP -> Objects.requireNonNull(chip).sum(a, b, from, to, start);
            case F32 -> {
                float sum = start;
                for (int k = from; k < to; k++) {
                    sum = Math.fma(a.values[k], b.values[k], sum);
                }
                yield sum;
            }
            case INTEGER -> {
                double sum = 0;
                for (int k = from; k < to; k++) {
                    sum += (double) a.values[k] * b.values[k];
                }
                yield integerToF32(schedule, sum);
            }
            case EXACT -> {
                exact.clear();
                exact.add(start);
                for (int k = from; k < to; k++) {
                    exact.add((double) a.values[k] * b.values[k]);
                }
                yield (float) exact.roundedToOdd();
            }
        };
    }

    /** Rounds an integer sum, which a double holds exactly. */
    public static float integerToF32(Schedule schedule, double sum) {
        if (sum >= schedule.int32Limit || sum < -schedule.int32Limit) {
            throw new BadInputException(
                    "a sum over K = " + schedule.gemm.k() + " would overflow the int32 accumulator of "
                            + schedule.accumulator.name() + ": use the integer accumulator, or split K with /split=N");
        }
        return (float) sum;
    }

    private static float scaled(ScaleOrder order, float dot, float scaleA, float scaleB) {
        return switch (order) {
            case A_THEN_B -> dot * scaleA * scaleB;
            case B_THEN_A -> dot * scaleB * scaleA;
            default -> dot * (scaleA * scaleB);
        };
    }

    /** Adds up the first {@code count} partial sums of split-K, overwriting them. */
    public static float join(Accumulator accumulator, float[] partials, int count) {
        Format format = accumulator.partialFormat();
        for (int i = 0; i < count; i++) {
            partials[i] = round(partials[i], format);
        }
        if (accumulator.splitOrder() == Accumulator.SplitOrder.PAIRWISE) {
            for (int gap = 1; gap < count; gap *= 2) {
                for (int i = 0; i + gap < count; i += 2 * gap) {
                    partials[i] = round(partials[i] + partials[i + gap], format);
                }
            }
            return partials[0];
        }
        boolean ascending = accumulator.splitOrder() == Accumulator.SplitOrder.ASCENDING;
        float sum = partials[ascending ? 0 : count - 1];
        for (int i = 1; i < count; i++) {
            sum = round(sum + partials[ascending ? i : count - 1 - i], format);
        }
        return sum;
    }

    // f32 has over twice the digits of bf16 and f16, so adding in it and rounding again is adding in them.
    private static float round(float value, Format format) {
        if (format.bits() == Float.SIZE) {
            return value;
        }
        return (float) format.decode(format.encode(value, Rounding.NEAREST_EVEN, Overflow.NON_FINITE));
    }
}
