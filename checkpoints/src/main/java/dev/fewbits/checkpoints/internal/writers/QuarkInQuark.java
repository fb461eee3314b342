package dev.fewbits.checkpoints.internal.writers;

import dev.fewbits.checkpoints.internal.families.Model;
import dev.fewbits.checkpoints.internal.families.Trait;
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
        // It takes apart all experts but Llama 4's, quantized or not.
        return model.has(Trait.EXPERTS_BECOME_LAYERS) ? Experts.STACKED : Experts.APART;
    }

    @Override
    public Optional<String> objection(Model model) {
        if (model.has(Trait.NEEDS_UNPACKED_WEIGHTS) || model.holdsNameEndingIn(".dt_proj.weight")) {
            return Optional.of("this architecture reads its weights directly, and may take codes for values");
        }
        if (model.tiedLayers().stream().anyMatch(layer -> !layer.endsWith("lm_head"))) {
            return Optional.of("it ties only a head that is called lm_head");
        }
        if (model.holdsNameEndingIn("output_scale")) {
            return Optional.of("it takes this architecture's output_scale tensors for its own");
        }
        return Optional.of("it looks for this architecture's weights under other names than the files have")
                .filter(_ -> model.isRenamedOnLoad() || model.has(Trait.REBUILT_LAYERS));
    }

    @Override
    public Optional<String> objection(Model model, ExportedLayer layer, Scheme scheme) {
        return Optional.empty();
    }

    @Override
    public Optional<String> objection(Model model, List<ExportedLayer> layers) {
        return Loader.unlike(layers, layer -> layer.expertsModules().findFirst(), _ -> "quantized")
                .map(pair -> "it leaves all of a layer's experts plain or none, but " + pair);
    }

    @Override
    public String activations(Scheme scheme) {
        return QuarkWriter.activations(scheme, dynamicActivations);
    }
}
