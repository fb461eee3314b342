package dev.fewbits.explain.internal.faults;

import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.internal.judge.Decoding;
import dev.fewbits.internal.judge.Dump;
import dev.fewbits.internal.judge.OperandAsRead;
import dev.fewbits.internal.judge.OperandAsRead.Walk;
import dev.fewbits.internal.judge.Replay;
import dev.fewbits.internal.judge.ScalesAsRead;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.Scheme;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntBinaryOperator;
import java.util.function.LongToDoubleFunction;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;

/** The other groups of a grouped GEMM, or the other matrices of a batch, as one of them may read them by mistake. */
final class Neighbours {
    private final Dump dump;
    private final List<OperandAsRead> a;
    private final List<OperandAsRead> b;

    Neighbours(Dump dump) {
        this.dump = dump;
        a = dump.group.all().stream().map(Gemm::a).map(OperandAsRead::of).toList();
        b = dump.group.all().stream().map(Gemm::b).map(OperandAsRead::of).toList();
    }

    /** The numbers of the other groups. */
    int[] others() {
        return IntStream.range(0, a.size())
                .filter(group -> group != dump.group.index())
                .toArray();
    }

    OperandAsRead a(int group) {
        return a.get(group);
    }

    OperandAsRead b(int group) {
        return b.get(group);
    }

    /** Where each group starts along an axis, and then where the last one ends. */
    int[] starts(ToIntFunction<OperandAsRead> length) {
        int[] starts = new int[a.size() + 1];
        for (int group = 0; group < a.size(); group++) {
            starts[group + 1] = starts[group] + length.applyAsInt(a.get(group));
        }
        return starts;
    }

    /** The group that holds a position. */
    static int groupAt(int[] starts, int position) {
        int low = 0;
        for (int high = starts.length - 1; high - low > 1; ) {
            int middle = (low + high) >>> 1;
            if (starts[middle] <= position) {
                low = middle;
            } else {
                high = middle;
            }
        }
        return low;
    }

    /** Whether the groups' operands differ only in their values and in the rows of A, as the experts of one layer do. */
    boolean shareK() {
        return areAlike(a, OperandAsRead::depth) && areAlike(b, OperandAsRead::depth);
    }

    /** Whether they differ only in their values and in K, as in a weight's gradient. */
    boolean shareRows() {
        return areAlike(a, OperandAsRead::rows) && areAlike(b, OperandAsRead::rows);
    }

    private static boolean areAlike(List<OperandAsRead> sides, ToIntFunction<OperandAsRead> length) {
        return sides.size() > 1
                && sides.stream()
                                .map(side -> Arrays.asList(
                                        side.format(), side.scaling().scheme(), length.applyAsInt(side)))
                                .distinct()
                                .count()
                        == 1;
    }

    /** The rows at which this group might be taken to start, with all of its own inside A. */
    int[] wrongFirstRows() {
        int[] starts = starts(OperandAsRead::rows);
        int top = dump.group.top();
        IntStream near = IntStream.concat(
                IntStream.of(top - 1, top + 1),
                IntStream.of(KSteps.STEPS)
                        .flatMap(tile -> IntStream.of(top / tile * tile, Math.ceilDiv(top, tile) * tile)));
        return IntStream.concat(IntStream.of(starts), near)
                .filter(first -> first >= 0 && first != top && first < starts[a.size()])
                .distinct()
                .toArray();
    }

    /** A's codes from another first row on. */
    OperandAsRead codesFrom(OperandAsRead own, int first) {
        int[] starts = starts(OperandAsRead::rows);
        return own.withCodes((row, k) -> {
                    int group = groupAt(starts, first + row);
                    return first + row < starts[a.size()] ? a.get(group).code(first + row - starts[group], k) : 0;
                })
                .knownUpTo(starts[a.size()] - first);
    }

    /** A's scales from another first row on, where each row has its own. */
    OperandAsRead scalesFrom(OperandAsRead own, int first) {
        int[] starts = starts(OperandAsRead::rows);
        return own.withScaling(scaling -> scaling.withScales((row, column) -> {
                    int group = groupAt(starts, first + row);
                    return first + row < starts[a.size()]
                            ? a.get(group).scaling().scales().at(first + row - starts[group], column)
                            : 0;
                }))
                .knownUpTo(starts[a.size()] - first);
    }

    boolean hasScalesPerRowOfA() {
        Scheme scheme = a.getFirst().scaling().scheme();
        return scheme != null && scheme.granularity().blockRows() == 1;
    }

    /** Both operands over a range of all groups' K. A scale that covers the whole of a group's K stays its own. */
    Replay overRange(Replay replay, int from, int to) {
        return replay.withSides(overRange(replay.a(), a, from, to), overRange(replay.b(), b, from, to));
    }

    private OperandAsRead overRange(OperandAsRead own, List<OperandAsRead> all, int from, int to) {
        int[] starts = starts(OperandAsRead::depth);
        Scheme scheme = own.scaling().scheme();
        boolean keepsScales = scheme == null || scheme.granularity().blockColumns() == Granularity.WHOLE_AXIS;
        LongToDoubleFunction decode = Decoding.of(own.format());
        IntBinaryOperator codes = (row, step) -> {
            int group = groupAt(starts, from + step);
            OperandAsRead side = all.get(group);
            int k = from + step - starts[group];
            return keepsScales
                    ? side.code(row, k)
                    : Float.floatToRawIntBits((float) side.scaling()
                            .value(
                                    decode.applyAsDouble(side.code(row, k)),
                                    side.blocks().rowOf().applyAsInt(row),
                                    side.blockColumn(k)));
        };
        ScalesAsRead scaling = keepsScales
                ? own.scaling().withBlocks(own.blocks().withColumnOf(_ -> 0))
                : ScalesAsRead.bare(own.rows(), to - from);
        return new OperandAsRead(
                keepsScales ? own.format() : Formats.F32,
                own.rows(),
                to - from,
                codes,
                scaling,
                Walk.upTo(to - from),
                own.rows(),
                null);
    }
}
