package dev.fewbits.internal.vector;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import java.lang.foreign.MemorySegment;

/** Where in memory a loop finds a tile's codes, or puts them. */
final class Cursor {
    MemorySegment memory = MemorySegment.NULL;
    long offset;
    Layout layout = new Layout(Formats.F32, Float.SIZE, memory.getClass());

    /** The bytes from here to where the next tile is expected, or 0. */
    long ahead;

    /** Takes what was read there, so that the JIT keeps the reading. */
    int fetched;

    /**
     * What a loop is specialized for.
     *
     * @param width the bits that a code takes: 4, 8, 16 or 32
     * @param memory the class of the segments, whose accesses the JIT can then resolve
     */
    record Layout(Format format, int width, Class<?> memory) {}

    Cursor moveTo(Format format, int width, MemorySegment segment, long start) {
        if (layout.width != width || layout.memory != segment.getClass() || !layout.format.equals(format)) {
            layout = new Layout(format, width, segment.getClass());
        }
        memory = segment;
        offset = start;
        ahead = 0;
        return this;
    }
}
