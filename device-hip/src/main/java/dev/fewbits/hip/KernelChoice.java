package dev.fewbits.hip;

import dev.fewbits.backend.Request;
import dev.fewbits.chips.Architecture;
import dev.fewbits.hip.internal.kernels.Residents;
import dev.fewbits.hip.internal.kernels.Selection;
import dev.fewbits.hip.internal.kernels.Veto;
import java.lang.foreign.SegmentAllocator;
import java.util.List;
import java.util.Optional;

/**
 * One kernel's answer to a request. Kernels are asked in a fixed order until one accepts.
 *
 * @param refusal why it declines, or empty if it is the one that runs
 */
public record KernelChoice(String kernel, Optional<String> refusal) {
    /** Gives tensors a shape and no memory, for requests that are only asked about. Reading one throws. */
    public static final SegmentAllocator NO_MEMORY = (bytes, alignment) -> Residents.opaque(0, bytes);

    /** The answers on an architecture, which need not be present. A grouped GEMM gets those of its first group. */
    public static List<KernelChoice> of(Architecture architecture, Request<?> request) {
        return of(architecture, request, Veto.withoutDevice());
    }

    static List<KernelChoice> of(Architecture architecture, Request<?> request, Veto veto) {
        return Selection.answers(architecture, request, veto).stream()
                .map(answer -> new KernelChoice(answer.kernel(), answer.refusal()))
                .toList();
    }
}
