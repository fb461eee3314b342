package dev.fewbits.checkpoints.internal.families;

import dev.fewbits.checkpoints.internal.containers.Limits;
import dev.fewbits.checkpoints.internal.containers.Names;
import dev.fewbits.checkpoints.model.ExpertMatrix;
import dev.fewbits.checkpoints.model.InputAxis;
import dev.fewbits.checkpoints.model.Split;
import dev.fewbits.internal.Shapes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The experts of a model that share a tensor: which way round they lie, and what they are called one by one. */
final class ExpertStacks {
    private static final Pattern SEPARABLE = Pattern.compile("(.*\\.experts\\.)(gate_up|down)_proj");

    private final Map<String, long[]> shapes;
    private final Map<String, List<long[]>> byParent = new HashMap<>();
    private final long hidden;
    private final boolean usuallyInOut;

    /** @param hidden the model's width, or -1 if the config does not say */
    ExpertStacks(Map<String, long[]> shapes, long hidden, boolean usuallyInOut) {
        this.shapes = shapes;
        this.hidden = hidden;
        this.usuallyInOut = usuallyInOut;
        shapes.forEach((name, shape) ->
                byParent.computeIfAbsent(parentOf(name), _ -> new ArrayList<>()).add(shape));
    }

    private static String parentOf(String stack) {
        return Names.prefixOf(UsualNames.moduleOf(stack));
    }

    /**
     * A family may store its experts either way round, so shapes outrank it. The gate and up projections have twice as
     * many outputs as the down projection has inputs, which only one order of the axes can satisfy.
     */
    InputAxis inputAxis(String stack) {
        List<long[]> pair = byParent.getOrDefault(parentOf(stack), List.of());
        if (pair.size() == 2) {
            boolean downIsFirst = Shapes.size(pair.get(0)) < Shapes.size(pair.get(1));
            long[] down = pair.get(downIsFirst ? 0 : 1);
            long[] up = pair.get(downIsFirst ? 1 : 0);
            boolean inOut = up[1] == down[2] && up[2] == 2 * down[1];
            if (inOut || (up[2] == down[1] && up[1] == 2 * down[2])) {
                return axis(inOut);
            }
        }
        long[] shape = Objects.requireNonNull(shapes.get(stack));
        Split.Side side = UsualNames.side(UsualNames.moduleOf(stack));
        if ((shape[1] == hidden) != (shape[2] == hidden) && side != Split.Side.UNKNOWN) {
            return axis((shape[1] == hidden) == (side == Split.Side.OUTPUT));
        }
        // gpt-oss turns its experts to [experts, out, in] when it quantizes them, and they are then listed as .weight.
        return axis(usuallyInOut && !stack.endsWith("proj.weight"));
    }

    private static InputAxis axis(boolean inOut) {
        return inOut ? InputAxis.SECOND_LAST : InputAxis.LAST;
    }

    List<ExpertMatrix> matrices(String stack, String loaderModule) {
        long[] shape = shapes.get(stack);
        Matcher name = SEPARABLE.matcher(loaderModule);
        if (shape == null || !name.matches() || shape[0] > Limits.TENSORS) {
            return List.of();
        }
        InputAxis axis = inputAxis(stack);
        List<String> projections = name.group(2).equals("down") ? List.of("down") : List.of("gate", "up");
        long outputs = shape[axis == InputAxis.LAST ? 1 : 2];
        if (outputs % projections.size() != 0) {
            return List.of();
        }
        List<ExpertMatrix> matrices = new ArrayList<>();
        long each = outputs / projections.size();
        for (long expert = 0; expert < shape[0]; expert++) {
            for (int i = 0; i < projections.size(); i++) {
                matrices.add(new ExpertMatrix(
                        name.group(1) + expert + "." + projections.get(i) + "_proj.weight",
                        expert,
                        i * each,
                        each,
                        axis));
            }
        }
        return matrices;
    }
}
