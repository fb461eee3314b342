package dev.fewbits.hip.internal.runtime;

import dev.fewbits.internal.work.Workers;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * The pinned buffers through which all data goes to and from a device. Some threads fill theirs while the device empties
 * another's. The runtime is never given other memory: HIP's documentation promises nothing for a mapped file, and copies
 * from one are reported to stall or hang.
 */
final class Staging {
    private interface Move {
        /** Moves a piece through a pinned buffer of its length. */
        void run(MemorySegment piece, MemorySegment pinned, long offset);
    }

    private static final long PIECE_BYTES = 4 << 20;
    private static final int MOST_THREADS = 8;

    private final Driver driver;
    private final long uploads;
    private final Queue<MemorySegment> idle = new ConcurrentLinkedQueue<>();

    Staging(Driver driver) {
        this.driver = driver;
        uploads = driver.createStream();
    }

    void upload(long target, MemorySegment source) {
        inPieces(source, (piece, pinned, offset) -> driver.upload(target + offset, pinned.copyFrom(piece), uploads));
    }

    void download(MemorySegment target, long source) {
        inPieces(target, (piece, pinned, offset) -> {
            driver.download(pinned, source + offset);
            piece.copyFrom(pinned);
        });
    }

    private void inPieces(MemorySegment host, Move move) {
        int threads = Math.min(Runtime.getRuntime().availableProcessors(), MOST_THREADS);
        new Workers(threads).reaching(host).run(Math.ceilDiv(host.byteSize(), PIECE_BYTES), () -> number -> {
            long offset = number * PIECE_BYTES;
            long bytes = Math.min(PIECE_BYTES, host.byteSize() - offset);
            MemorySegment pinned = Objects.requireNonNullElseGet(idle.poll(), () -> driver.allocatePinned(PIECE_BYTES));
            try {
                move.run(host.asSlice(offset, bytes), pinned.asSlice(0, bytes), offset);
            } finally {
                idle.add(pinned);
            }
        });
    }

    void close() {
        idle.forEach(driver::freePinned);
        idle.clear();
        driver.destroyStream(uploads);
    }
}
