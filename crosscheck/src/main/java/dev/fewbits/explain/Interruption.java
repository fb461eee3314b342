package dev.fewbits.explain;

import java.util.concurrent.CancellationException;

/** Lets a long search be interrupted, as every call into a backend can be. */
final class Interruption {
    private Interruption() {}

    static void check() {
        if (Thread.currentThread().isInterrupted()) {
            throw new CancellationException("the diagnosis was interrupted");
        }
    }
}
