package dev.fewbits.checkpoints;

import java.util.List;

/** One project's way of storing codes and scales as several tensors. */
interface Convention {
    String name();

    /** The quantized tensors. One that cannot be read is a {@link Entry#broken} entry, never a plain one. */
    List<Entry> quantizedEntries();
}
