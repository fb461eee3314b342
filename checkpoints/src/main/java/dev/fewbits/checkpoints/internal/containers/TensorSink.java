package dev.fewbits.checkpoints.internal.containers;

import java.io.IOException;
import java.lang.foreign.MemorySegment;

/** Takes the bytes of tensors, each in order. */
@FunctionalInterface
public interface TensorSink {
    void append(String name, MemorySegment bytes) throws IOException;
}
