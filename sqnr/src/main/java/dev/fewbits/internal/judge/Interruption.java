package dev.fewbits.internal.judge;

import java.util.concurrent.CancellationException;

/** Lets a long search be interrupted, as every call into a backend can be. */
public final class Interruption {
    private Interruption() {}

    public static void check() {
        if (Thread.currentThread().isInterrupted()) {
            throw new CancellationException("the diagnosis was interrupted");
        }
    }
}
