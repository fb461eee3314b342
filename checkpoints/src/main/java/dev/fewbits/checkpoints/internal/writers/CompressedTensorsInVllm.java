package dev.fewbits.checkpoints.internal.writers;

import dev.fewbits.checkpoints.internal.families.Model;
import dev.fewbits.checkpoints.internal.writers.CompressedTensorsFormat.Kind;
import dev.fewbits.checkpoints.model.Role;
import dev.fewbits.quant.Scheme;
import java.util.Optional;
import java.util.function.Function;

/** The schemes for which vLLM has a method. Its kernels have further limits on shapes, which depend on the GPU. */
record CompressedTensorsInVllm(Function<Scheme, CompressedTensorsFormat> formats) implements Vllm {
    @Override
    public Object storage(Scheme scheme) {
        return formats.apply(scheme).declaration();
    }

    @Override
    public Optional<String> objection(Model model, ExportedLayer layer, Scheme scheme) {
        CompressedTensorsFormat format = formats.apply(scheme);
        Kind kind = format.kind();
        boolean byTensor = format.strategy().equals("tensor");
        String reason = null;
        if (kind == Kind.FLOAT && format.strategy().equals("group")) {
            reason = "it has no method for FP8 by group";
        } else if (kind == Kind.PACK && byTensor) {
            reason = "it has no method for weight-only integers by tensor";
        } else if (kind != Kind.PACK && layer.description().role() == Role.EMBEDDING) {
            reason = "it takes embeddings only as weight-only integers";
        } else if (layer.isExpert()
                && kind == Kind.FLOAT
                && format.activations().isEmpty()) {
            reason = "it has no method for weight-only FP8 experts, and needs --dynamic-activations";
        } else if (layer.isExpert()
                && format.hasStaticInputs()
                && kind != Kind.NVFP4
                && !(kind == Kind.FLOAT && byTensor)) {
            reason = "it takes static activations for experts only with FP8 by tensor, or NVFP4";
        } else if (layer.isExpert() && byTensor && !format.hasStaticInputs()) {
            reason = "it has no method for experts by tensor with activations by token";
        }
        return Optional.ofNullable(reason);
    }

    @Override
    public String activations(Scheme scheme) {
        CompressedTensorsFormat format = formats.apply(scheme);
        return switch (format.kind()) {
            case MXFP4 -> "are quantized to MXFP4 on GPUs that multiply it, though the config does not ask for that";
            case MXFP8 -> "are quantized to MXFP8 on GPUs that multiply it, though the config does not ask for that";
            default ->
                format.activations().map(how -> "are quantized to " + how).orElse("stay in the model's type");
        };
    }
}
