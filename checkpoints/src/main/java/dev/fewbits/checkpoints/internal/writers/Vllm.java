package dev.fewbits.checkpoints.internal.writers;

import dev.fewbits.checkpoints.internal.families.Model;
import dev.fewbits.quant.Scheme;
import java.util.List;
import java.util.Optional;

/** What holds for vLLM 0.36 in every layout, by its source. */
public interface Vllm extends Loader {
    @Override
    default String name() {
        return "vLLM";
    }

    @Override
    default Experts experts(Model model) {
        return Experts.EITHER;
    }

    /** What makes two schemes the same to a loader, which does not care how their scales were found. */
    Object storage(Scheme scheme);

    @Override
    default Optional<String> objection(Model model, List<ExportedLayer> layers) {
        return Loader.unlike(
                        layers,
                        layer -> layer.expertsModules().findFirst().or(layer.description()::fusedGroup),
                        this::storage)
                .map(pair -> "it joins layers that differ: " + pair);
    }
}
