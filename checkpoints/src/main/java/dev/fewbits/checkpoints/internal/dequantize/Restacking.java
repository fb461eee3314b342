package dev.fewbits.checkpoints.internal.dequantize;

import dev.fewbits.checkpoints.internal.containers.Slot;
import dev.fewbits.checkpoints.internal.containers.TensorSink;
import dev.fewbits.checkpoints.internal.families.Model;
import dev.fewbits.checkpoints.internal.families.Trait;
import dev.fewbits.checkpoints.internal.layouts.Weight;
import dev.fewbits.formats.Format;
import dev.fewbits.internal.files.Scratch;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Experts that an export took apart, in a family whose loader takes plain experts only stacked.
 *
 * @param experts for each expert its gate and up projections, or its down projection
 */
public record Restacking(String name, List<List<Weight>> experts, boolean inOut) {
    private static final String FIRST = ".experts.0.down_proj.weight";

    /** The stacks to make of these weights. Experts that are incomplete or unlike each other stay as they are. */
    public static List<Restacking> needed(Model model, List<Weight> weights) {
        if (!model.has(Trait.EXPERTS_STACKED)) {
            return List.of();
        }
        Map<String, Weight> byName = weights.stream().collect(Collectors.toMap(Weight::name, weight -> weight));
        List<Restacking> stacks = new ArrayList<>();
        for (Weight weight : weights) {
            if (weight.name().endsWith(FIRST)) {
                String parent = weight.name().substring(0, weight.name().length() - FIRST.length()) + ".experts.";
                for (List<String> projections : List.of(List.of("gate", "up"), List.of("down"))) {
                    stacks.add(new Restacking(
                            parent + String.join("_", projections) + "_proj",
                            gather(byName, parent, projections),
                            model.has(Trait.EXPERTS_IN_OUT)));
                }
            }
        }
        return stacks.stream().allMatch(Restacking::isRegular) ? stacks : List.of();
    }

    private static List<List<Weight>> gather(Map<String, Weight> byName, String parent, List<String> projections) {
        List<List<Weight>> experts = new ArrayList<>();
        while (true) {
            List<Weight> next = projections.stream()
                    .flatMap(part ->
                            Stream.ofNullable(byName.get(parent + experts.size() + "." + part + "_proj.weight")))
                    .toList();
            if (next.size() < projections.size()) {
                return experts;
            }
            experts.add(next);
        }
    }

    private boolean isRegular() {
        return !experts.isEmpty()
                && shape().length == 2
                && members().stream().allMatch(member -> Arrays.equals(member.shape(), shape()));
    }

    private long[] shape() {
        return experts.getFirst().getFirst().shape();
    }

    public List<Weight> members() {
        return experts.stream().flatMap(List::stream).toList();
    }

    public Slot slot(Format type) {
        long outputs = shape()[0] * experts.getFirst().size();
        return inOut
                ? Slot.of(name, type, experts.size(), shape()[1], outputs)
                : Slot.of(name, type, experts.size(), outputs, shape()[1]);
    }

    public void write(PlainValues values, TensorSink sink) throws IOException {
        for (List<Weight> expert : experts) {
            try (Scratch memory = new Scratch()) {
                Tensor joined = Tensor.concat(
                        0,
                        expert.stream().map(part -> values.whole(part, memory)).toList());
                sink.append(name, (inOut ? joined.transpose() : joined).data());
            }
        }
    }
}
