package dev.fewbits.internal.work;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CancellationException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs numbered tasks on the calling thread and on pooled ones. */
public final class Workers {
    // One pool for every caller, as large as the largest request. Its threads end when they have been idle for a while.
    private static final ThreadPoolExecutor POOL = new ThreadPoolExecutor(
            1,
            1,
            30,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(),
            Thread.ofPlatform().daemon().name("fewbits-", 1).factory());
    private static final Thread ANOTHER_THREAD = Thread.ofPlatform().unstarted(() -> {});

    static {
        POOL.allowCoreThreadTimeOut(true);
    }

    private final int threads;

    public Workers(int threads) {
        if (threads < 1) {
            throw new BadInputException("the number of threads must be 1 or more, not " + threads);
        }
        this.threads = threads;
    }

    public int threads() {
        return threads;
    }

    /** These workers, or the caller alone if a tensor lives in an arena that is confined to it. */
    public Workers reaching(Tensor... tensors) {
        Workers able = this;
        for (Tensor tensor : tensors) {
            able = able.reaching(tensor.data());
        }
        return able;
    }

    public Workers reaching(MemorySegment memory) {
        return memory.isAccessibleBy(ANOTHER_THREAD) ? this : new Workers(1);
    }

    /**
     * Runs tasks 0 to {@code tasks − 1} and returns when none is running. If several fail, the lowest one's exception
     * is thrown, whatever the timing.
     *
     * @param perThread makes each thread's task runner, which may own scratch space
     * @throws CancellationException if the caller is interrupted; its flag stays set
     */
    public void run(long tasks, Supplier<IntConsumer> perThread) {
        Job job = new Job(Math.toIntExact(tasks), perThread);
        int helpers = (int) Math.min(threads, tasks) - 1;
        if (helpers > POOL.getCorePoolSize()) {
            growPool(helpers);
        }
        for (int i = 0; i < helpers; i++) {
            POOL.execute(job::help);
        }
        job.work();
        job.finish();
    }

    private static synchronized void growPool(int size) {
        POOL.setMaximumPoolSize(Math.max(size, POOL.getMaximumPoolSize()));
        POOL.setCorePoolSize(POOL.getMaximumPoolSize());
    }

    private static final class Job {
        private final Thread caller = Thread.currentThread();
        private final AtomicInteger next = new AtomicInteger();
        private final int tasks;
        private final Supplier<IntConsumer> perThread;
        // Helpers hold a permit while they work. The caller does not wait for one that has yet to start.
        private final Semaphore helping = new Semaphore(Integer.MAX_VALUE);
        private int failedTask = Integer.MAX_VALUE;
        private @Nullable Throwable failure;

        Job(int tasks, Supplier<IntConsumer> perThread) {
            this.tasks = tasks;
            this.perThread = perThread;
        }

        void help() {
            if (helping.tryAcquire()) {
                try {
                    work();
                } finally {
                    helping.release();
                }
            }
        }

        void finish() {
            helping.acquireUninterruptibly(Integer.MAX_VALUE);
            throwFailure();
        }

        void work() {
            int task = next.getAndIncrement();
            if (task >= tasks) {
                return;
            }
            try {
                IntConsumer runner = perThread.get();
                for (; task < tasks; task = next.getAndIncrement()) {
                    if (caller.isInterrupted()) {
                        throw new CancellationException("the thread was interrupted");
                    }
                    runner.accept(task);
                }
            } catch (RuntimeException | Error e) {
                fail(task, e);
            }
        }

        private synchronized void fail(int task, Throwable cause) {
            next.set(tasks);
            if (task < failedTask) {
                failedTask = task;
                failure = cause;
            }
        }

        private synchronized void throwFailure() {
            if (failure instanceof RuntimeException e) {
                throw e;
            }
            if (failure instanceof Error e) {
                throw e;
            }
        }
    }
}
