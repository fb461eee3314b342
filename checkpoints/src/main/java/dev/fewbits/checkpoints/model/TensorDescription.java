package dev.fewbits.checkpoints.model;

import java.util.Optional;

/**
 * What one tensor is in its model.
 *
 * @param module the name of its module in the file: its own, less {@code .weight}
 * @param loaderModule the name of that module once transformers has loaded the model
 * @param tiedTo the module that shares these weights, as an output head often shares the embedding's
 * @param fusedGroup a name that it shares with the projections which servers join to it, such as q, k and v
 */
public record TensorDescription(
        Role role,
        Optional<Tower> tower,
        InputAxis inputAxis,
        String module,
        String loaderModule,
        Optional<String> tiedTo,
        Optional<String> fusedGroup,
        Split split) {

    /** Whether quantizing takes it unasked. */
    public boolean isQuantizedByDefault() {
        return role.isQuantizedByDefault() && tower.isEmpty();
    }
}
