package dev.fewbits.internal;

import java.util.concurrent.CancellationException;

/** Ends interrupted work. */
public final class Interruption {
    private Interruption() {}

    /**
     * Call this between steps, and before blaming a file for an {@code IOException}: an interrupt closes the channel in use.
     *
     * @throws CancellationException if this thread is interrupted; its flag stays set
     */
    public static void check() {
        if (Thread.currentThread().isInterrupted()) {
            throw new CancellationException("the thread was interrupted");
        }
    }
}
