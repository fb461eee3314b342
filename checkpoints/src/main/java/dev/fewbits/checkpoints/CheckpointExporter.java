package dev.fewbits.checkpoints;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Quantize;
import dev.fewbits.checkpoints.internal.containers.Names;
import dev.fewbits.checkpoints.internal.containers.Slot;
import dev.fewbits.checkpoints.internal.layouts.BlockFp8Export;
import dev.fewbits.checkpoints.internal.layouts.CompressedTensorsExport;
import dev.fewbits.checkpoints.internal.layouts.ExportFormat;
import dev.fewbits.checkpoints.model.LayerRoles;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/**
 * Quantizes a model's linear layers into a layout that serving stacks load. Projections that servers fuse, such as
 * q_proj, k_proj and v_proj, are quantized as one matrix wherever the scheme has a per-tensor scale, so that they share it.
 */
public final class CheckpointExporter {
    private final ExportFormat format;

    private CheckpointExporter(ExportFormat format) {
        this.format = format;
    }

    /**
     * The layout of compressed-tensors.
     *
     * @param dynamicActivations whether the config asks servers to quantize activations too, as they arrive
     * @throws BadInputException if the layout cannot hold the scheme
     */
    public static CheckpointExporter compressedTensors(Scheme scheme, boolean dynamicActivations) {
        return new CheckpointExporter(new CompressedTensorsExport(scheme, dynamicActivations));
    }

    /**
     * DeepSeek's block FP8, whose activations are always dynamic.
     *
     * @throws BadInputException if the layout cannot hold the scheme
     */
    public static CheckpointExporter blockFp8(Scheme scheme) {
        return new CheckpointExporter(new BlockFp8Export(scheme));
    }

    /** The scheme that is applied. For NVFP4 it has {@code tensor-scale=divide}, as compressed-tensors stores it. */
    public Scheme scheme() {
        return format.scheme();
    }

    /** Why the layout cannot hold this tensor, if it cannot. */
    public Optional<String> objection(Entry entry) {
        return !entry.name().endsWith(".weight") || entry.shape().length != 2
                ? Optional.of("not the LAYER.weight matrix of a linear layer")
                : format.objection(entry.shape());
    }

    /** What the tensor is by its name, if it is one that is usually left alone: an embedding, a norm, a router or the output head. */
    public static Optional<String> sensitiveRole(Entry entry) {
        return LayerRoles.sensitiveRole(LayerRoles.moduleOf(entry.name()));
    }

    /** Quantizes the chosen tensors, copies the others, and returns the bytes of tensor data written. */
    public long write(
            Checkpoint source, List<Entry> chosen, Backend backend, Destination destination, Progress progress) {
        Map<String, List<Entry>> fusions = new LinkedHashMap<>();
        for (Entry entry : chosen) {
            objection(entry).ifPresent(why -> {
                throw new BadInputException("cannot export '" + entry.name() + "': " + why);
            });
            fusions.computeIfAbsent(fusionKey(entry), _ -> new ArrayList<>()).add(entry);
        }
        Set<String> names = chosen.stream().map(Entry::name).collect(Collectors.toSet());
        CheckpointWriter writer =
                new CheckpointWriter(source, source.contents().config.withQuantization(settings(source, names)));
        for (Entry entry : source.entries()) {
            if (entry.isQuantized()) {
                throw new BadInputException(
                        source.label() + " is already quantized, as '" + entry.name() + "' shows: dequantize it first");
            }
            if (!names.contains(entry.name())) {
                writer.copy(entry.main());
                continue;
            }
            List<Entry> fused = fusions.remove(fusionKey(entry));
            if (fused != null) {
                List<Slot> slots = fused.stream()
                        .flatMap(one -> format.slots(Names.prefixOf(one.name()), one.shape()).stream())
                        .toList();
                writer.planTensors(
                        entry.main().file(),
                        slots,
                        Map.of(),
                        memory -> quantize(fused, backend, memory).stream()
                                .flatMap(weight -> format.parts(weight, memory).stream())
                                .toList());
            }
        }
        return writer.write(destination, progress);
    }

    private String fusionKey(Entry entry) {
        boolean sharesScale =
                scheme().scaleRule().isTwoLevel() || scheme().granularity().equals(Granularity.TENSOR);
        return sharesScale ? LayerRoles.fusionKey(entry.name()) + entry.type() + entry.shape()[1] : entry.name();
    }

    private JsonNode settings(Checkpoint source, Set<String> chosen) {
        List<String> embeddings = new ArrayList<>();
        // A head that is tied to the embedding has no tensor, but is a linear layer all the same.
        Set<String> ignored = new TreeSet<>(chosen.contains("lm_head.weight") ? Set.of() : Set.of("lm_head"));
        for (Entry entry : source.entries()) {
            String module = LayerRoles.moduleOf(entry.name());
            if (chosen.contains(entry.name()) && LayerRoles.isEmbedding(module)) {
                embeddings.add(module);
            } else if (!chosen.contains(entry.name())
                    && entry.name().endsWith(".weight")
                    && entry.shape().length == 2) {
                ignored.add(module);
            }
        }
        return format.settings(embeddings, List.copyOf(ignored));
    }

    private List<QuantizedTensor> quantize(List<Entry> fused, Backend backend, SegmentAllocator memory) {
        Entry first = fused.getFirst();
        if (fused.size() == 1) {
            return List.of(CheckpointQuantizer.quantize(first, scheme(), backend, memory));
        }
        Tensor stacked = Tensor.allocate(
                first.tensor().format(),
                memory,
                fused.stream().mapToLong(entry -> entry.shape()[0]).sum(),
                first.shape()[1]);
        long offset = 0;
        for (Entry entry : fused) {
            stacked.data().asSlice(offset).copyFrom(entry.tensor().data());
            offset += entry.tensor().data().byteSize();
        }
        QuantizedTensor whole;
        try {
            whole = backend.run(Quantize.of(stacked, scheme()), memory);
        } catch (BadInputException e) {
            // Alone, the guilty tensor fails under its own name and index.
            fused.forEach(entry -> CheckpointQuantizer.quantize(entry, scheme(), backend, memory));
            throw e;
        }
        List<QuantizedTensor> parts = new ArrayList<>();
        long row = 0;
        for (Entry entry : fused) {
            parts.add(whole.slice(0, row, row + entry.shape()[0]));
            row += entry.shape()[0];
        }
        return parts;
    }
}
