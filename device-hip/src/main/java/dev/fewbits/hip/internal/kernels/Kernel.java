package dev.fewbits.hip.internal.kernels;

import dev.fewbits.chips.Architecture;
import java.util.Optional;

/**
 * One way of doing one kind of work on a GPU.
 *
 * @param <W> the work
 * @param <T> where its result goes
 */
interface Kernel<W, T> {
    String name();

    /** Why it cannot do the work on this architecture, or empty if it can. It needs no device and reads no data. */
    Optional<String> refusal(Architecture architecture, W work);

    /** The elements of the work, where the kernel is compiled for just its formats and a small size does not repay that. */
    default long specializedFor(W work) {
        return Long.MAX_VALUE;
    }

    /** Notes the launches that do the work. */
    void launch(Job job, W work, T target);

    /** The test that it must pass before it may do the work. Kernels that rest on a chip's own instructions have one. */
    default Optional<KnownAnswer> knownAnswer(Architecture architecture, W work) {
        return Optional.empty();
    }
}
