package dev.fewbits.crosscheck;

import dev.fewbits.tensor.Tensor;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Result memory that shows misuse: it is poisoned, and has a guard at each end. It is native, so C code can reach it. */
final class GuardedMemory implements SegmentAllocator {
    static final byte POISON = (byte) 0xCD;

    private static final byte GUARD = (byte) 0xB6;
    private static final int GUARD_BYTES = 4096;

    private final Arena arena = Arena.ofAuto();
    private final List<MemorySegment> blocks = new ArrayList<>();

    @Override
    public synchronized MemorySegment allocate(long bytes, long alignment) {
        MemorySegment block = arena.allocate(bytes + 2 * GUARD_BYTES, alignment).fill(GUARD);
        blocks.add(block);
        return block.asSlice(GUARD_BYTES, bytes, alignment).fill(POISON);
    }

    synchronized boolean holds(Tensor tensor) {
        return tensor.size() == 0
                || blocks.stream()
                        .anyMatch(
                                block -> block.asOverlappingSlice(tensor.data()).isPresent());
    }

    /** Where a guard was written to, if one was. */
    synchronized Optional<String> overrun() {
        for (MemorySegment block : blocks) {
            long bytes = block.byteSize() - 2 * GUARD_BYTES;
            for (int distance = 0; distance < GUARD_BYTES; distance++) {
                for (long offset : new long[] {-1 - distance, bytes + distance}) {
                    if (block.get(ValueLayout.JAVA_BYTE, GUARD_BYTES + offset) != GUARD) {
                        return Optional.of("wrote outside a result of " + bytes + " bytes, at offset " + offset);
                    }
                }
            }
        }
        return Optional.empty();
    }
}
