package dev.fewbits.models.internal.ops;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Request;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.work.Workers;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** One run through some operations: where they execute, who watches, and perhaps a tape for the way back. */
public final class Execution {
    private static final int ELEMENTS_A_TASK = 1 << 15;

    /** Hears what flows through a model. */
    public interface Listener {
        Listener NONE = new Listener() {};

        /** A linear layer is about to multiply these rows of the signal. */
        default void input(Linear layer, Signal input, int from, int to) {}

        /** Keys and values enter the cache of the attention module of this name. */
        default void cache(String attention, Signal keys, Signal values) {}

        /** On the way back: these rows of a linear layer's output now have their whole gradient. */
        default void gradient(Linear layer, Signal input, Signal output, int from, int to) {}
    }

    private final Backend backend;
    private final Workers workers;
    private final Listener listener;
    private final @Nullable Deque<Runnable> tape;

    public Execution(Backend backend, int threads) {
        this(backend, new Workers(threads), Listener.NONE, null);
    }

    private Execution(Backend backend, Workers workers, Listener listener, @Nullable Deque<Runnable> tape) {
        this.backend = backend;
        this.workers = workers;
        this.listener = listener;
        this.tape = tape;
    }

    public Execution heardBy(Listener other) {
        return new Execution(backend, workers, other, tape);
    }

    /** A pass that remembers its operations, so that {@link #backward} can follow them. */
    public Execution recording() {
        return new Execution(backend, workers, listener, new ArrayDeque<>());
    }

    public Backend backend() {
        return backend;
    }

    public Listener listener() {
        return listener;
    }

    void onTheWayBack(Runnable step) {
        if (tape != null) {
            tape.push(step);
        }
    }

    /** Carries the gradients from the last recorded operation's output to the first one's input. */
    public void backward() {
        while (!Objects.requireNonNull(tape).isEmpty()) {
            tape.pop().run();
        }
    }

    /** The f32 result of a request, written straight into an array. */
    public float[] floats(Request<Tensor> request, long size) {
        float[] values = new float[Math.toIntExact(size)];
        MemorySegment memory = MemorySegment.ofArray(values);
        backend.run(request, (bytes, _) -> memory.asSlice(0, bytes));
        return values;
    }

    /** A tensor's values in f32. */
    public float[] floats(Tensor tensor) {
        return floats(Cast.ieee(tensor, Formats.F32), tensor.size());
    }

    /** Runs whole jobs two at a time, so that one keeps the threads busy while the other does what takes only one. */
    public void inPairs(int jobs, IntConsumer job) {
        new Workers(Math.min(workers.threads(), 2)).run(jobs, () -> job);
    }

    public int threads() {
        return workers.threads();
    }

    /** Runs a body for each row, in several threads. */
    public void eachRow(int rows, int columns, IntConsumer body) {
        int step = Math.ceilDiv(ELEMENTS_A_TASK, Math.max(columns, 1));
        workers.run(Math.ceilDiv(rows, step), () -> task -> {
            for (int row = task * step; row < Math.min(rows, (task + 1) * step); row++) {
                body.accept(row);
            }
        });
    }
}
