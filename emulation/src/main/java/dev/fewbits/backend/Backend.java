package dev.fewbits.backend;

import dev.fewbits.chips.Architecture;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.util.Optional;

/**
 * Something that runs {@link Request}s. Whatever it accepts, it must answer with the bits of {@link
 * Backends#scalar()}. A backend is safe for use by several threads.
 */
public interface Backend extends AutoCloseable {
    String name();

    /** The chip whose matrix unit the {@code native} accumulator reaches, if it is one of the table's. */
    default Optional<Architecture> chip() {
        return Optional.empty();
    }

    /** How many threads with a request each keep it busy. A GPU receives one tensor while it works on another. */
    default int requestsAtOnce() {
        return 1;
    }

    /** Why this backend cannot run the request, or empty if it can. */
    Optional<String> refusal(Request<?> request);

    /**
     * Runs a request, taking the memory of the result's tensors, and nothing else, from {@code memory}. Every byte of
     * them is written.
     *
     * @throws UnavailableException if there is a {@link #refusal}
     * @throws dev.fewbits.formats.BadInputException if the data holds a value that the operation refuses
     */
    <R> R run(Request<R> request, SegmentAllocator memory);

    /** Runs a request and puts the result on the heap. */
    default <R> R run(Request<R> request) {
        return run(request, Tensor.HEAP);
    }

    /** Releases what the backend holds. The Java backends hold nothing. */
    @Override
    default void close() {}
}
