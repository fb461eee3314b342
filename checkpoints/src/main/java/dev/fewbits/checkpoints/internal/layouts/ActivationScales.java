package dev.fewbits.checkpoints.internal.layouts;

import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.Names;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The names under which projects store the scales of activations and of the attention cache. */
public final class ActivationScales {
    public static final List<String> OF_INPUTS = List.of(
            "input_scale", "input_scale_2", "input_global_scale", "activation_scale", "scale_input", "qscale_act");

    public static final String OF_OUTPUTS = "output_scale";

    /** The parts of a layer that belong to its quantization, but not to its weight. */
    static final List<String> PARTS_OF_LAYER = Stream.concat(
                    OF_INPUTS.stream(), Stream.of(OF_OUTPUTS, "input_zero_point", "output_zero_point"))
            .toList();

    private static final Pattern OF_CACHE =
            Pattern.compile("(?:^|\\.)(kv|k|v|q|prob)_(?:scale|output_scale|fake_quantizer\\.qscale_act)$");

    private ActivationScales() {}

    /** What a scale of the attention is for: k, v, kv for both, q or prob. Beside a tensor named v, v_scale is that tensor's own. */
    public static Optional<String> inAttention(String name, Contents contents) {
        if (!name.endsWith("_scale") && !name.endsWith("_act")) {
            return Optional.empty();
        }
        Matcher kind = OF_CACHE.matcher(name);
        return kind.find() && contents.find(name.substring(0, kind.end(1))).isEmpty()
                ? Optional.of(kind.group(1))
                : Optional.empty();
    }

    /** Whether a tensor is any of these scales, by its name and type. */
    public static boolean isScale(StoredTensor tensor) {
        String part = Names.partOf(tensor.name());
        return tensor.dtype().isWideFloat()
                && (OF_INPUTS.contains(part)
                        || part.equals(OF_OUTPUTS)
                        || OF_CACHE.matcher(tensor.name()).find());
    }
}
