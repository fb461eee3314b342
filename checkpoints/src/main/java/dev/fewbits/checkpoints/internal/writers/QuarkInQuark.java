package dev.fewbits.checkpoints.internal.writers;

import dev.fewbits.checkpoints.internal.families.Model;
import dev.fewbits.quant.Scheme;
import java.util.List;
import java.util.Optional;

/** What {@code import_model_from_safetensors} of Quark 0.13 takes. tools/checks/load_in_quark.py tries it. */
record QuarkInQuark(boolean dynamicActivations) implements Loader {
    @Override
    public String name() {
        return "Quark";
    }

    @Override
    public Experts experts(Model model) {
        return Experts.EITHER;
    }

    @Override
    public Optional<String> objection(Model model, ExportedLayer layer, Scheme scheme) {
        return Optional.empty();
    }

    @Override
    public Optional<String> objection(Model model, List<ExportedLayer> layers) {
        return Optional.empty();
    }

    @Override
    public String activations(Scheme scheme) {
        return QuarkWriter.activations(scheme, dynamicActivations);
    }
}
