package dev.fewbits.checkpoints.internal.audit;

import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.checkpoints.internal.layouts.Defect;
import dev.fewbits.checkpoints.internal.layouts.Weight;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** Finds files that have a header and nothing but zeros behind it, as an interrupted download or save leaves them. */
final class ZeroShards {
    private ZeroShards() {}

    static void check(Contents contents, List<Weight> weights, Consumer<Defect> faults) {
        Map<String, List<StoredTensor>> matrices = weights.stream()
                .filter(weight -> weight.shape().length > 1 && weight.storedBytes() > 0)
                .map(Weight::main)
                .collect(Collectors.groupingBy(StoredTensor::file, LinkedHashMap::new, Collectors.toList()));
        Map<String, List<StoredTensor>> files = contents.tensors().values().stream()
                .collect(Collectors.groupingBy(StoredTensor::file, LinkedHashMap::new, Collectors.toList()));
        files.forEach((file, tensors) -> {
            List<StoredTensor> own = matrices.getOrDefault(file, List.of());
            // Biases start as zeros, and so do a few matrices, but not all those of a shard.
            boolean isEmpty = !own.isEmpty()
                    && (files.size() > 1 && own.size() > 1 ? own : tensors)
                            .stream().allMatch(StoredTensor::isAllZero);
            if (isEmpty) {
                faults.accept(Defect.error(
                        "zero-shard",
                        own.getFirst().name(),
                        "it is all zeros, and so is every other matrix in " + file,
                        "download that file again; if it is the same, save the model again"));
            }
        });
    }
}
