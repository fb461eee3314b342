package dev.fewbits.hip.internal.runtime;

import dev.fewbits.backend.UnavailableException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/**
 * A device's memory, which threads may share. Allocating is slow, so the most recently released blocks are kept for requests
 * of the same size.
 */
public final class DeviceMemory {
    private static final int MOST_SPARE_BLOCKS = 64;

    private final Driver driver;
    private final long mostSpareBytes;
    private final Map<Long, Long> sizes = new HashMap<>();
    private final Deque<Long> spare = new ArrayDeque<>();
    private final Staging staging;

    DeviceMemory(Driver driver) {
        this.driver = driver;
        mostSpareBytes = driver.totalBytes() / 8;
        staging = new Staging(driver);
    }

    public long freeBytes() {
        return driver.freeBytes();
    }

    /** The address of at least one byte, holding whatever was there before. */
    public synchronized long allocate(long bytes) {
        long size = Math.max(bytes, 1);
        for (long address : spare) {
            if (sizeOf(address) == size) {
                spare.remove(address);
                return address;
            }
        }
        long address = driver.allocate(size);
        if (address == 0) {
            trim(0);
            address = driver.allocate(size);
        }
        if (address == 0) {
            throw new UnavailableException(
                    "out of GPU memory: " + size + " bytes are needed, and " + driver.freeBytes() + " of "
                            + driver.totalBytes() + " are free. Close a DeviceArena, or work on a slice of the tensor");
        }
        sizes.put(address, size);
        return address;
    }

    public synchronized void release(long address) {
        spare.addFirst(address);
        trim(MOST_SPARE_BLOCKS);
    }

    private long sizeOf(long address) {
        return Objects.requireNonNull(sizes.get(address));
    }

    private void trim(int blocks) {
        while (spare.size() > blocks || spare.stream().mapToLong(this::sizeOf).sum() > mostSpareBytes) {
            long oldest = spare.removeLast();
            sizes.remove(oldest);
            driver.free(oldest);
        }
    }

    public void upload(long target, MemorySegment source) {
        staging.upload(target, source);
    }

    public void download(MemorySegment target, long source) {
        staging.download(target, source);
    }

    public void copy(long target, long source, long bytes) {
        driver.copy(target, source, bytes);
    }

    public void clear(long target, long bytes) {
        driver.clear(target, bytes);
    }

    /** Frees every block, released or not. */
    synchronized void close() {
        sizes.keySet().forEach(driver::free);
        sizes.clear();
        spare.clear();
        staging.close();
    }
}
