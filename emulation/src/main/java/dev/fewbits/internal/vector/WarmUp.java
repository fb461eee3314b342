package dev.fewbits.internal.vector;

import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Hurries one loop to the optimizing compiler. Until it is compiled, a SIMD loop is a hundred times slower, and the Vector
 * API's fallback code fills the compiler's queue ahead of it. The JIT goes by the number of calls, so a loop that has been
 * given real work is also called on nothing, many times.
 */
final class WarmUp {
    private static final int REAL_WORK = 4096;
    private static final int CALLS_IN_A_ROUND = 1000;
    private static final int MOST_ROUNDS = 300;
    private static final long COMPILED_TRIAL_NANOS = 1500;
    private static final int COMPILED_SPEEDUP = 200;
    private static final long PAUSE_NANOS = 2_000_000;

    /** Whether so much work is to come that it pays to wait for the compiler. The first caller then repeats its call. */
    boolean isWorthWaiting;

    // Threads race for the others, which only moves the ends of the warm-up.
    private final AtomicReference<@Nullable Thread> rehearser = new AtomicReference<>();
    private volatile boolean isOver;
    private int work;
    private int rounds;
    private long trialStart;
    private long firstTrialNanos;

    /** Waits for the compiler, and repeats no other call than this one. */
    void rehearseOn(Runnable scratchCall) {
        if (!isOver && rehearser.compareAndSet(null, Thread.currentThread())) {
            try {
                isWorthWaiting = true;
                scratchCall.run();
            } finally {
                end();
            }
        }
    }

    /** The amount of work for one more call ahead of the real one, after so many of them, or −1. */
    int rehearsal(int calls, int count) {
        return isOver || count == 0 ? -1 : isWorthWaiting ? whileWaiting(calls, count) : inPassing(calls, count);
    }

    private int inPassing(int calls, int count) {
        if (work < REAL_WORK) {
            work += count;
            return -1;
        }
        return calls < CALLS_IN_A_ROUND ? 0 : ++rounds < MOST_ROUNDS ? -1 : end();
    }

    /** A round starts with two trials on a little of the real work. The second shows whether the loop is compiled. */
    private int whileWaiting(int calls, int count) {
        rehearser.compareAndSet(null, Thread.currentThread());
        if (!Thread.currentThread().equals(rehearser.get())) {
            return pause(calls);
        }
        int phase = calls % CALLS_IN_A_ROUND;
        if (phase < 2) {
            // Reading the clock can itself take a microsecond.
            long now = System.nanoTime();
            trialStart = 2 * System.nanoTime() - now;
            return Math.min(count, Runs.LONGEST);
        }
        if (phase == 2) {
            long nanos = System.nanoTime() - trialStart;
            firstTrialNanos = calls < CALLS_IN_A_ROUND ? nanos : firstTrialNanos;
            return nanos < Math.max(COMPILED_TRIAL_NANOS, firstTrialNanos / COMPILED_SPEEDUP)
                    ? end()
                    : pause(calls / CALLS_IN_A_ROUND);
        }
        return 0;
    }

    private int pause(int earlierPauses) {
        LockSupport.parkNanos(PAUSE_NANOS);
        return earlierPauses < MOST_ROUNDS ? 0 : end();
    }

    private int end() {
        isOver = true;
        return -1;
    }
}
