package dev.fewbits.checkpoints.internal.writers;

import dev.fewbits.checkpoints.internal.families.Model;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.Scheme;
import java.util.List;
import java.util.Optional;

/** What vLLM takes in Quark's layout. */
record QuarkInVllm(boolean dynamicActivations) implements Vllm {
    @Override
    public Object storage(Scheme scheme) {
        return List.of(scheme.granularity().blockRows(), scheme.granularity().blockColumns());
    }

    @Override
    public Optional<String> objection(Model model, ExportedLayer layer, Scheme scheme) {
        if (QuarkWriter.isByBlock(scheme) && !scheme.granularity().equals(Granularity.block(128, 128))) {
            return Optional.of("it takes only blocks of 128x128");
        }
        return Optional.of("it takes FP8 in this layout only with --dynamic-activations")
                .filter(_ -> !QuarkWriter.isMxfp4(scheme) && !dynamicActivations);
    }

    @Override
    public String activations(Scheme scheme) {
        return QuarkWriter.activations(scheme, dynamicActivations);
    }
}
