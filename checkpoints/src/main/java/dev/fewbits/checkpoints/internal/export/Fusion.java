package dev.fewbits.checkpoints.internal.export;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Quantize;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Layers that are quantized together: projections that servers join must share any scale that covers a whole tensor. */
public record Fusion(List<Placed> members) {
    /** Puts each quantized layer into one fusion, which mostly holds no other. */
    public static List<Fusion> of(List<Placed> layers) {
        Map<String, List<Placed>> byKey = new LinkedHashMap<>();
        for (Placed placed : layers) {
            placed.layer().scheme().ifPresent(scheme -> {
                boolean shares = scheme.hasTensorWideScale()
                        && (placed.codes().isEmpty() || scheme.scaleRule().isTwoLevel());
                String key = placed.layer()
                        .description()
                        .fusedGroup()
                        .filter(_ -> shares)
                        .map(group -> group + " " + scheme)
                        .orElse(placed.layer().name());
                byKey.computeIfAbsent(key, _ -> new ArrayList<>()).add(placed);
            });
        }
        return byKey.values().stream().map(Fusion::new).toList();
    }

    /** The codes of each member. */
    public List<QuantizedTensor> quantize(Backend backend, SegmentAllocator memory) {
        if (members.stream().anyMatch(member -> member.codes().isPresent())) {
            return alreadyQuantized(backend, memory);
        }
        if (members.size() == 1) {
            return List.of(alone(members.getFirst(), backend, memory));
        }
        QuantizedTensor whole;
        try {
            whole = backend.run(Quantize.of(joined(backend, memory), scheme()), memory);
        } catch (BadInputException e) {
            // Alone, the guilty tensor fails under its own name and index.
            members.forEach(member -> alone(member, backend, memory));
            throw e;
        }
        List<QuantizedTensor> parts = new ArrayList<>();
        long row = 0;
        for (Placed member : members) {
            parts.add(whole.slice(0, row, row + member.layer().shape()[0]));
            row += member.layer().shape()[0];
        }
        return parts;
    }

    private Scheme scheme() {
        return members.getFirst().layer().scheme().orElseThrow();
    }

    private QuantizedTensor alone(Placed member, Backend backend, SegmentAllocator memory) {
        return member.codes().isPresent()
                ? member.given(memory)
                : member.source().quantize(member.values(), scheme(), backend, memory);
    }

    private List<QuantizedTensor> alreadyQuantized(Backend backend, SegmentAllocator memory) {
        List<QuantizedTensor> parts =
                members.stream().map(member -> alone(member, backend, memory)).toList();
        if (parts.stream().map(part -> part.scales().tensorScale()).distinct().count() > 1) {
            throw new BadInputException(
                    "servers join '" + members.get(0).layer().name() + "' and '"
                            + members.get(1).layer().name()
                            + "' under one tensor scale, and they were quantized under different ones: export from the original weights");
        }
        return parts;
    }

    private Tensor joined(Backend backend, SegmentAllocator memory) {
        List<Tensor> parts = members.stream().map(Placed::values).toList();
        boolean sameType = parts.stream().map(Tensor::format).distinct().count() == 1;
        Format type = sameType ? parts.getFirst().format() : Formats.F32;
        Tensor joined = Tensor.allocate(
                type,
                memory,
                parts.stream().mapToLong(Tensor::rows).sum(),
                parts.getFirst().columns());
        long offset = 0;
        for (Tensor part : parts) {
            MemorySegment bytes = (sameType ? part : backend.run(Cast.ieee(part, type), memory)).data();
            joined.data().asSlice(offset).copyFrom(bytes);
            offset += bytes.byteSize();
        }
        return joined;
    }
}
