package dev.fewbits.sqnr;

import dev.fewbits.chips.MatrixModel;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.gemm.ScaleOrder;
import dev.fewbits.internal.gemm.Product;
import dev.fewbits.internal.gemm.Row;
import dev.fewbits.internal.gemm.ScalarGemm;
import dev.fewbits.internal.gemm.Schedule;
import dev.fewbits.internal.gemm.Schedule.Interval;
import dev.fewbits.internal.work.Workers;
import dev.fewbits.quant.QuantizedTensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Running error analysis of one element: walks the schedule with the real partial sums, and charges each rounding the
 * most that it can cost at that size. It never runs the accumulator that it bounds.
 */
final class RunningBound {
    private static final double F32_ROUNDING = 0x1p-24;

    private final Schedule schedule;
    private final boolean roundsScaledValues;
    private final int[] positions;

    /** The sum of the magnitudes of everything in the element, in the current segment's units and in the result's. */
    private double segmentMagnitude;

    private double magnitude;

    private RunningBound(Schedule schedule) {
        this.schedule = schedule;
        positions = schedule.model == null ? new int[0] : schedule.model.positions();
        boolean scalesFirst = schedule.order == ScaleOrder.DEQUANTIZE || schedule.order == ScaleOrder.INSTRUCTION;
        roundsScaledValues = scalesFirst
                && Stream.of(schedule.gemm.a(), schedule.gemm.b())
                        .map(Operand::quantized)
                        .flatMap(Optional::stream)
                        .map(QuantizedTensor::scheme)
                        .anyMatch(scheme -> scheme.scaleRule().scaleFormat().mantissaBits() > 0);
    }

    static void analyze(Gemm gemm, BoundSink estimates) {
        Product product = new Product(gemm);
        Workers workers = product.able(new Workers(Runtime.getRuntime().availableProcessors()));
        ScalarGemm.forEach(product, workers, () -> {
            RunningBound analysis = new RunningBound(product.schedule);
            return (row, column, a, b) -> {
                Estimate element = analysis.element(a, b, product.start(row, column), product.bias(column));
                estimates.put(row * gemm.n() + column, element.value(), element.error());
            };
        });
    }

    private Estimate element(Row a, Row b, double start, double bias) {
        magnitude = Math.abs(start) + Math.abs(bias);
        List<Estimate> slices = new ArrayList<>();
        Estimate total = new Estimate(start, 0);
        Estimate dot = schedule.scalesSums ? Estimate.ZERO : total;
        for (Interval interval : schedule.intervals) {
            dot = schedule.accumulatorTakesStart
                    ? sum(a, b, interval, dot)
                    : round(dot.plus(sum(a, b, interval, Estimate.ZERO)));
            if (interval.endsSegment()) {
                double scaleA = a.scales[interval.segment()];
                double scaleB = b.scales[interval.segment()];
                total = schedule.scalesSums ? round(total.plus(scaled(dot, scaleA, scaleB))) : dot;
                magnitude += segmentMagnitude * Math.abs(scaleA * scaleB);
                segmentMagnitude = 0;
                dot = Estimate.ZERO;
            }
            if (interval.endsSlice()) {
                slices.add(total);
                total = Estimate.ZERO;
            }
        }
        Estimate sum = slices.isEmpty() ? total : join(slices);
        sum = bias == 0 ? sum : round(sum.plus(new Estimate(bias, 0)));
        // The analysis itself works in double; and a scaled value may be meant before or after its rounding to f32.
        double slack = (schedule.gemm.k() + 4.0 * schedule.intervals.size() + 4) * 0x1p-52
                + (roundsScaledValues ? 2.01 * F32_ROUNDING : 0);
        return sum.widenedBy(slack * (magnitude + sum.error())).roundedTo(schedule.gemm.output());
    }

    private Estimate round(Estimate estimate) {
        return schedule.roundsOnce ? estimate : estimate.rounded();
    }

    private Estimate scaled(Estimate dot, double scaleA, double scaleB) {
        return switch (schedule.order) {
            case A_THEN_B -> round(round(dot.times(scaleA)).times(scaleB));
            case B_THEN_A -> round(round(dot.times(scaleB)).times(scaleA));
            default -> {
                Estimate scale = round(new Estimate(scaleA * scaleB, 0));
                yield round(dot.times(scale.value()).widenedBy(dot.reach() * scale.error()));
            }
        };
    }

    private Estimate join(List<Estimate> slices) {
        Accumulator accumulator = schedule.accumulator;
        if (accumulator.splits() == 1) {
            return slices.getFirst();
        }
        List<Estimate> sums = new ArrayList<>(
                accumulator.splitOrder() == Accumulator.SplitOrder.DESCENDING ? slices.reversed() : slices);
        sums.replaceAll(slice -> slice.roundedTo(accumulator.partialFormat()));
        boolean pairwise = accumulator.splitOrder() == Accumulator.SplitOrder.PAIRWISE;
        for (int at = 0; sums.size() > 1; at = pairwise && at + 2 < sums.size() ? at + 1 : 0) {
            sums.set(at, sums.get(at).plus(sums.remove(at + 1)).roundedTo(accumulator.partialFormat()));
        }
        return sums.getFirst();
    }

    private Estimate sum(Row a, Row b, Interval interval, Estimate start) {
        MatrixModel model = schedule.model;
        if (model != null) {
            Estimate sum = start;
            for (int span = interval.from(); span < interval.to(); span += model.span()) {
                for (int place = 0; place < model.span(); place += model.products()) {
                    sum = chipStep(model, a, b, span, place, interval.to(), sum);
                }
            }
            return sum;
        }
        double value = start.value();
        double partialSums = 0;
        double products = 0;
        for (int k = interval.from(); k < interval.to(); k++) {
            double product = (double) a.values[k] * b.values[k];
            value += product;
            partialSums += Math.abs(value);
            products += Math.abs(product);
        }
        segmentMagnitude += products;
        if (schedule.kind != Schedule.Kind.F32) {
            return round(new Estimate(value, start.error()));
        }
        // Each addition loses at most u times the computed partial sum, which earlier losses have moved.
        int count = interval.to() - interval.from();
        double underflow = products == 0 ? 0 : count * 0x1p-150;
        double error = (start.error() + F32_ROUNDING * partialSums + underflow) * Math.exp(count * F32_ROUNDING);
        boolean mayOverflow = Math.abs(start.value()) + products + error > Float.MAX_VALUE;
        return new Estimate(value, mayOverflow ? Double.POSITIVE_INFINITY : error);
    }

    /** Every term that is cut, the accumulator among them, loses at most one unit of the step's grid. */
    private Estimate chipStep(MatrixModel model, Row a, Row b, int span, int place, int to, Estimate c) {
        double value = c.value();
        double products = 0;
        double flushed = 0;
        int terms = c.reach() == 0 ? 0 : 1;
        int ofC = c.reach() == 0 ? model.lowestExponent() : Math.max(Math.getExponent(c.reach()), Float.MIN_EXPONENT);
        int grid = ofC - model.accumulatorBits();
        for (int i = place; i < place + model.products(); i++) {
            int k = span + positions[i];
            double product = k < to ? a.scaledValue(k) * b.scaledValue(k) : 0;
            value += product;
            products += Math.abs(product);
            if (product != 0) {
                terms++;
                grid = Math.max(grid, a.exponents[k] + b.exponents[k] - model.alignmentBits());
                flushed += isFlushed(model, a, k) || isFlushed(model, b, k) ? Math.abs(product) : 0;
            }
        }
        segmentMagnitude += products;
        if (terms == 0) {
            return c;
        }
        int groups = model.products() / model.group();
        double cuts = switch (model.sum()) {
            case DIRECT -> Math.scalb(model.cut() == MatrixModel.Cut.COMPLEMENT ? model.products() + 1.0 : terms, grid);
            case BLOCKS -> Math.scalb((double) terms, grid);
            case GROUPED, MERGED ->
                Math.scalb((double) terms, grid + Math.max(model.alignmentBits() - model.groupBits(), 0))
                        + Math.scalb(groups + 2.0, grid);
            case PAIRWISE -> products * F32_ROUNDING * 1.01 * Integer.numberOfTrailingZeros(model.products());
        };
        double underflow = model.flush() != MatrixModel.Flush.NONE
                ? Float.MIN_NORMAL
                : model.sum() == MatrixModel.Sum.PAIRWISE ? Float.MIN_VALUE : 0;
        Estimate aligned = new Estimate(value, c.error() + cuts + flushed + (2 * model.products() + 1) * underflow);
        int exponent = Math.max(Math.getExponent(aligned.reach()), Float.MIN_EXPONENT);
        boolean mayOverflow = Math.max(aligned.reach(), products) > Float.MAX_VALUE;
        double lastPlaces = !model.roundsTowardZero()
                ? (model.sumBits().isPresent() ? 1 : 0.5)
                : model.sumBits().isPresent() ? 1.5 : 1;
        return aligned.widenedBy(
                mayOverflow ? Double.POSITIVE_INFINITY : Math.scalb(lastPlaces, exponent - model.resultBits()));
    }

    private static boolean isFlushed(MatrixModel model, Row row, int k) {
        return switch (model.flush()) {
            case NONE -> false;
            case F32 -> Math.abs(row.scaledValue(k)) < Float.MIN_NORMAL;
            case ALL -> Math.getExponent(row.scaledValue(k)) < row.exponents[k];
        };
    }
}
