package dev.fewbits.models.internal.network;

import dev.fewbits.models.internal.ops.Execution;
import dev.fewbits.models.internal.ops.Signal;

/** One layer of a decoder, or half of one, with its weights loaded. */
@FunctionalInterface
public interface Block {
    Signal apply(Execution pass, Signal hidden, Batch batch);
}
