package dev.fewbits.internal.files;

import dev.fewbits.tensor.Tensor;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import org.jspecify.annotations.Nullable;

/**
 * Memory for the work on one tensor, released on closing. Large pieces lie off the heap and are shared between threads.
 * Small ones lie on the heap, since closing a shared arena stops every thread, and a checkpoint may have 100,000 tensors.
 */
public final class Scratch implements SegmentAllocator, AutoCloseable {
    private static final long SMALL_BYTES = 1 << 18;
    private static final long LARGE_BYTES = 1 << 22;

    private @Nullable Arena arena;

    /** Holds no memory until some is asked for. */
    public Scratch() {}

    @Override
    @SuppressWarnings("MustBeClosedChecker") // close() does
    public synchronized MemorySegment allocate(long bytes, long alignment) {
        if (bytes <= SMALL_BYTES && alignment <= Long.BYTES) {
            return Tensor.HEAP.allocate(bytes, alignment);
        }
        if (arena == null) {
            arena = Arena.ofShared();
        }
        boolean isLarge = bytes >= LARGE_BYTES && alignment <= Long.BYTES;
        return isLarge && Scratch.class.getModule().isNativeAccessEnabled()
                ? FreshPages.allocate(bytes, arena)
                : arena.allocate(bytes, alignment);
    }

    @Override
    public synchronized void close() {
        if (arena != null) {
            arena.close();
            arena = null;
        }
    }
}
