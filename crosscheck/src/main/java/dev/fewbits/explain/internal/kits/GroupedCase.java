package dev.fewbits.explain.internal.kits;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupEnds;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.internal.samples.Grouping;
import dev.fewbits.internal.samples.OperandKind;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalInt;

/** The operands of a grouped kit's case, laid out as {@code explain --group-ends} takes them. */
public final class GroupedCase {
    public static final String ENDS = "group_ends";

    private GroupedCase() {}

    /** By their names in the kit. */
    static Map<String, Tensor> tensors(GroupedGemm product, Grouping grouping) {
        Map<String, Tensor> tensors = new LinkedHashMap<>();
        join("a", product.groups().stream().map(Gemm::a).toList(), OptionalInt.of(grouping.cutsK() ? 1 : 0), tensors);
        join(
                "b",
                product.groups().stream().map(Gemm::b).toList(),
                grouping.cutsK() ? OptionalInt.of(1) : OptionalInt.empty(),
                tensors);
        tensors.put(
                ENDS,
                Tensor.ofCodes(Formats.INT32, grouping.ends(), grouping.sizes().size()));
        return tensors;
    }

    /** @param axis that the groups cut, or none if each has a whole matrix */
    private static void join(String side, List<Operand> groups, OptionalInt axis, Map<String, Tensor> tensors) {
        List<Map<String, Tensor>> parts = groups.stream()
                .map(each -> each.quantized().map(KitFiles::parts).orElse(Map.of("", each.elements())))
                .toList();
        boolean blocksFollow = axis.isPresent()
                && groups.getFirst()
                        .quantized()
                        .map(each -> each.scheme().granularity())
                        .filter(blocks -> (axis.getAsInt() == 0 ? blocks.blockRows() : blocks.blockColumns())
                                != Granularity.WHOLE_AXIS)
                        .isPresent();
        for (String suffix : parts.getFirst().keySet()) {
            List<Tensor> each = parts.stream()
                    .map(part -> Objects.requireNonNull(part.get(suffix)))
                    .toList();
            if (each.getFirst().rank() == 1) {
                tensors.put(side + suffix, Tensor.concat(0, each));
            } else if (suffix.isEmpty() ? axis.isPresent() : blocksFollow) {
                tensors.put(side + suffix, Tensor.concat(axis.getAsInt(), each));
            } else {
                tensors.put(
                        side + suffix,
                        Tensor.concat(
                                0,
                                each.stream()
                                        .map(matrix -> matrix.reshape(1, matrix.rows(), matrix.columns()))
                                        .toList()));
            }
        }
    }

    /** The product that a case's file holds. It is valid while the file is open. */
    public static GroupedGemm read(Checkpoint file, JsonNode manifest) {
        GroupEnds ends = GroupEnds.of(file.entry(ENDS).tensor());
        int axis = manifest.path("group_axis").asText().equals("k") ? 1 : 0;
        return GroupedGemm.of(operands(file, "a", manifest, ends, axis), operands(file, "b", manifest, ends, axis));
    }

    private static List<Operand> operands(Checkpoint file, String side, JsonNode manifest, GroupEnds ends, int axis) {
        OperandKind kind = OperandKind.parse(manifest.path(side + "_scheme").asText());
        Tensor codes = file.entry(side).codes(kind.format());
        Scheme scheme = kind.scheme();
        if (scheme == null) {
            return ends.cut(Operand.of(codes), axis);
        }
        Scales scales = Scales.of(file.entry(side + "_scale").tensor());
        if (scheme.zeroPointFormat().isPresent()) {
            scales = scales.withZeroPoints(file.entry(side + "_zero_point")
                    .codes(scheme.zeroPointFormat().get()));
        }
        Tensor outer = scheme.scaleRule().isTwoLevel()
                ? file.entry(side + "_tensor_scale").tensor()
                : null;
        return ends.cut(scheme, codes, scales, outer, axis);
    }
}
