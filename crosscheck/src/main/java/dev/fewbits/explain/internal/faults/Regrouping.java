package dev.fewbits.explain.internal.faults;

import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.internal.judge.Dump;
import dev.fewbits.internal.judge.OperandAsRead;
import dev.fewbits.internal.judge.Rows;
import dev.fewbits.internal.judge.Words;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * The rows of a grouped output, sorted by whose weights they were multiplied by. It is a guess from a few columns, to be
 * judged on all.
 *
 * @param runs neighbouring rows of one group, each with the weights that fit them
 */
public record Regrouping(String detail, List<Dump> runs) {
    private static final int COLUMNS = 8;

    /** Results this far apart, relative to the size of their products, are not the same under any accumulator. */
    private static final double FAR = 0.1;

    /** Empty unless some expert fits each row, and at least one row has another than its own. */
    public static Optional<Regrouping> of(List<Dump> groups) {
        Neighbours experts = new Neighbours(groups.getFirst());
        if (!experts.shareK() || groups.getFirst().gemm.start().isPresent()) {
            return Optional.empty();
        }
        List<String> moved = new ArrayList<>();
        List<Dump> runs = new ArrayList<>();
        Map<Integer, float[][]> weights = new HashMap<>();
        for (Dump group : groups) {
            int[] owners = new int[group.m];
            for (int row = 0; row < group.m; row++) {
                int at = row;
                float[] a = group.right.a().values(row);
                owners[row] = IntStream.concat(
                                IntStream.of(group.group.index()),
                                IntStream.range(0, group.group.all().size()))
                        .filter(expert -> fits(
                                group,
                                at,
                                a,
                                expert,
                                weights.computeIfAbsent(expert, _ -> firstRows(experts.b(expert)))))
                        .findFirst()
                        .orElse(-1);
                if (owners[row] < 0) {
                    return Optional.empty();
                }
            }
            for (int from = 0, to = 1; from < group.m; to++) {
                if (to == group.m || owners[to] != owners[from]) {
                    runs.add(run(group, from, to, owners[from]));
                    if (owners[from] != group.group.index()) {
                        int top = group.group.top();
                        moved.add((to - from == 1
                                        ? "row " + (top + from) + " is"
                                        : "rows " + (top + from) + "-" + (top + to - 1) + " are")
                                + " taken for group " + owners[from]);
                    }
                    from = to;
                }
            }
        }
        return moved.isEmpty() ? Optional.empty() : Optional.of(new Regrouping(Words.list(moved, "and"), runs));
    }

    private static float[][] firstRows(OperandAsRead b) {
        return IntStream.range(0, Math.min(COLUMNS, b.rows()))
                .mapToObj(b::values)
                .toArray(float[][]::new);
    }

    private static boolean fits(Dump group, int row, float[] a, int expert, float[][] b) {
        Optional<Tensor> bias = group.group.all().get(expert).bias();
        double gain = scaleOfA(group, expert) / scaleOfA(group, group.group.index());
        double misfit = 0;
        double size = 0;
        for (int column = 0; column < b.length; column++) {
            double sum = PartialSums.running(a, b[column])[a.length] * gain
                    + (bias.isPresent() ? bias.get().get(column) : 0);
            misfit += Math.abs(sum - group.actual(row, column));
            size += Math.abs(sum);
        }
        return misfit <= FAR * size;
    }

    /** A scale of A that belongs to the group moves with the weights. */
    private static Optional<QuantizedTensor> perTensorA(Dump group, int expert) {
        return group.group
                .all()
                .get(expert)
                .a()
                .quantized()
                .filter(a -> a.scheme().granularity().equals(Granularity.TENSOR));
    }

    private static double scaleOfA(Dump group, int expert) {
        return perTensorA(group, expert)
                .map(a -> a.scales().multipliers().get(0))
                .orElse(1.0);
    }

    private static Dump run(Dump group, int from, int to, int expert) {
        Operand rows = Rows.operand(group.right.a(), IntStream.range(from, to).toArray());
        Operand a = perTensorA(group, expert)
                .map(its -> Operand.of(QuantizedTensor.of(its.scheme(), rows.elements(), its.scales())))
                .orElse(rows);
        Gemm its = group.group.all().get(expert);
        return new Dump(its.withOperands(a, its.b()), group.output.slice(0, from, to), group.sumsAreExact);
    }
}
