package dev.fewbits.internal.gemm;

import dev.fewbits.formats.Formats;
import dev.fewbits.internal.cpu.RowReader;
import dev.fewbits.internal.gemm.Schedule.Interval;
import dev.fewbits.internal.work.Workers;
import java.util.OptionalLong;

/** Tells when a sum formed in double is close enough to the real value to round as that does, which is nearly always. */
public final class RoundingOnce {
    private static final int NO_BITS = 2000;

    private final Product product;
    private final Survey a;
    private final Survey b;
    private final double relativeError;

    public RoundingOnce(Product product, Workers workers) {
        this.product = product;
        a = new Survey(product.schedule, product.a, workers);
        b = new Survey(product.schedule, product.b, workers);
        // Twice the usual bound, which leaves room for the rounding of the norms and of the test itself.
        relativeError = (product.schedule.gemm.k() + 2.0 * product.schedule.segmentStarts.length + 4) * 0x1p-52;
    }

    /** The element's code, given the sum of its scaled products; or empty if only the exact sum can decide it. */
    public OptionalLong codeIfCertain(double sum, long row, long column) {
        double start = product.start(row, column);
        double bias = product.bias(column);
        double value = sum + start + bias + 0.0;
        double magnitude = a.norms[(int) row] * b.norms[(int) column] + Math.abs(start) + Math.abs(bias);
        if (!Double.isFinite(value) || !Double.isFinite(magnitude)) {
            return OptionalLong.empty();
        }
        int lowestBit = Math.min(
                a.lowestBits[(int) row] + b.lowestBits[(int) column], Math.min(lowestBit(start), lowestBit(bias)));
        // Every partial sum is then a multiple of 2^lowestBit below 2^(lowestBit + 53), so none was rounded.
        if (Math.getExponent(magnitude) < lowestBit + 52) {
            return OptionalLong.of(product.encode(value));
        }
        if (product.schedule.gemm.output().equals(Formats.INT32)) {
            return OptionalLong.empty();
        }
        long below = product.encode(value - magnitude * relativeError);
        return below == product.encode(value + magnitude * relativeError)
                ? OptionalLong.of(below)
                : OptionalLong.empty();
    }

    /** The place of a value's last one bit. */
    private static int lowestBit(double value) {
        long significand = Double.doubleToRawLongBits(value) | (1L << 52);
        return value == 0 ? NO_BITS : Math.getExponent(value) - 52 + Long.numberOfTrailingZeros(significand);
    }

    /** The norm and the lowest bit of each row's scaled values. */
    private static final class Survey {
        final double[] norms;
        final int[] lowestBits;

        Survey(Schedule schedule, Side side, Workers workers) {
            norms = new double[Math.toIntExact(side.rows)];
            lowestBits = new int[norms.length];
            workers.run(side.rows, () -> {
                RowReader reader = side.reader();
                Row row = side.newRow();
                return number -> add(schedule, side.read(reader, number, row), number);
            });
        }

        private void add(Schedule schedule, Row row, int number) {
            double squares = 0;
            int lowest = NO_BITS;
            for (Interval interval : schedule.intervals) {
                double scale = row.scales[interval.segment()];
                for (int k = interval.from(); k < interval.to(); k++) {
                    double value = row.values[k] * scale;
                    squares += value * value;
                    lowest = Math.min(lowest, lowestBit(value));
                }
            }
            norms[number] = Math.sqrt(squares);
            lowestBits[number] = lowest;
        }
    }
}
