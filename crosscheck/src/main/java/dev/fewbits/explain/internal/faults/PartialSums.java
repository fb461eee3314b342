package dev.fewbits.explain.internal.faults;

import dev.fewbits.internal.judge.Dump;
import dev.fewbits.internal.judge.Patch;
import dev.fewbits.internal.judge.Replay;
import dev.fewbits.internal.judge.Sample;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** The running sums of a few elements, from which a range of k that was lost or repeated can be read off. */
final class PartialSums {
    private static final int MOST_ELEMENTS = 24;
    private static final int GUESSES = 2;

    /** From {@code from} (inclusive) to {@code to} (exclusive). */
    record Span(int from, int to) {
        int length() {
            return to - from;
        }

        @Override
        public String toString() {
            return length() == 1 ? "k = " + from : "k = " + from + " to " + (to - 1);
        }
    }

    private record Scored(List<Span> spans, double misfit) {}

    private final List<double[]> sums = new ArrayList<>();
    private final List<Double> outputs = new ArrayList<>();

    PartialSums(Dump dump, Replay replay) {
        for (Patch.Cell cell : new Sample(dump).scattered(Math.min(MOST_ELEMENTS, Patch.longestSide(dump)))) {
            float[] a = replay.a().values(cell.row());
            float[] b = replay.b().values(cell.column());
            double[] running = running(a, b);
            double squares = 0;
            for (int k = 0; k < dump.k; k++) {
                squares += Math.pow((double) a[k] * b[k], 2);
            }
            double actual = dump.actual(replay, cell.row(), cell.column());
            double norm = Math.sqrt(squares);
            if (actual != 0 && Double.isFinite(actual) && norm > 0 && Double.isFinite(norm)) {
                Arrays.setAll(running, k -> running[k] / norm);
                sums.add(running);
                outputs.add((actual - dump.addend(replay, cell.row(), cell.column())) / norm);
            }
        }
    }

    /** The sums of the first 0, 1, 2 and so on products. */
    static double[] running(float[] a, float[] b) {
        double[] running = new double[a.length + 1];
        for (int k = 0; k < a.length; k++) {
            running[k + 1] = running[k] + (double) a[k] * b[k];
        }
        return running;
    }

    /** The spans that come closest to the output when they count {@code times} times, whatever its gain. */
    List<Span> best(Stream<Span> candidates, int times) {
        return bestTogether(candidates.map(List::of), times).stream()
                .map(List::getFirst)
                .toList();
    }

    /** Likewise for sets of spans. */
    List<List<Span>> bestTogether(Stream<List<Span>> candidates, int times) {
        List<Scored> best = new ArrayList<>();
        if (sums.size() > 2) {
            candidates.forEach(spans -> {
                double misfit = misfit(spans, times);
                if (best.size() < GUESSES || misfit < best.getLast().misfit) {
                    best.add(new Scored(spans, misfit));
                    best.sort(Comparator.comparingDouble(Scored::misfit));
                    best.subList(Math.min(GUESSES, best.size()), best.size()).clear();
                }
            });
        }
        return best.stream().map(Scored::spans).toList();
    }

    private double misfit(List<Span> spans, int times) {
        double overlap = 0;
        double squares = 0;
        for (int i = 0; i < sums.size(); i++) {
            double[] running = sums.get(i);
            double value = running[running.length - 1];
            for (Span span : spans) {
                value += (times - 1) * (running[span.to] - running[span.from]);
            }
            overlap += value * outputs.get(i);
            squares += value * value;
        }
        return squares == 0 ? 0 : -overlap * overlap / squares;
    }
}
