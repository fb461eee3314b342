package dev.fewbits.models.internal.network;

import dev.fewbits.models.internal.ops.Pass;
import dev.fewbits.models.internal.ops.Signal;

/** One layer of a decoder, or half of one, with its weights loaded. */
@FunctionalInterface
public interface Block {
    Signal apply(Pass pass, Signal hidden, Batch batch);
}
