package dev.fewbits.checkpoints.internal.writers;

import dev.fewbits.checkpoints.internal.families.Model;
import dev.fewbits.checkpoints.internal.families.Trait;
import java.util.Optional;

/** What holds for transformers 5.27 in every layout. tools/checks/load_in_transformers.py tries it. */
public interface Transformers extends Loader {
    @Override
    default String name() {
        return "transformers";
    }

    @Override
    default Experts experts(Model model) {
        return model.has(Trait.EXPERTS_EITHER_WAY) ? Experts.EITHER : Experts.STACKED;
    }

    @Override
    default Optional<String> objection(Model model) {
        return model.has(Trait.REBUILT_LAYERS)
                ? Optional.of(
                        "it splits, joins or rebuilds this architecture's weights as it loads them, which it cannot do with codes")
                : Optional.empty();
    }
}
