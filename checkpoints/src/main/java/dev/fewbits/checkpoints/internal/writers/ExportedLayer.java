package dev.fewbits.checkpoints.internal.writers;

import dev.fewbits.checkpoints.internal.containers.Names;
import dev.fewbits.checkpoints.model.Role;
import dev.fewbits.checkpoints.model.TensorDescription;
import dev.fewbits.quant.Scheme;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A matrix or a stack of experts as an export holds it.
 *
 * @param name the tensor's, which is {@code MODULE.weight} for any that is quantized
 * @param scheme as the layout stores it, and empty for a layer that stays plain
 */
@SuppressWarnings("ArrayRecordComponent") // layers are never compared
public record ExportedLayer(String name, TensorDescription description, long[] shape, Optional<Scheme> scheme) {
    /** Its module's names in the file and in the loader. */
    public Stream<String> modules() {
        return Stream.of(description.module(), description.loaderModule()).distinct();
    }

    /** If it is one routed expert or a stack of them, the names of the module that holds all of its layer's experts. */
    public Stream<String> expertsModules() {
        return modules().flatMap(module -> {
            int at = ("." + module).indexOf(".experts.");
            return at >= 0
                    ? Stream.of(module.substring(0, at) + "experts")
                    : description.role() == Role.EXPERTS
                            ? Stream.of(Names.prefixOf(module) + "experts")
                            : Stream.empty();
        });
    }

    public boolean isExpert() {
        return expertsModules().findAny().isPresent();
    }
}
