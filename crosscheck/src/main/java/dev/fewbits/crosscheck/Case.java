package dev.fewbits.crosscheck;

import dev.fewbits.backend.Request;
import java.util.function.Supplier;

/** One request to hold a backend to. Its data is made anew on demand, and is the same each time. */
public final class Case {
    private final String id;
    private final Supplier<? extends Request<?>> request;

    private Case(String id, Supplier<? extends Request<?>> request) {
        this.id = id;
        this.request = request;
    }

    /** A case of your own, to run beside those of {@link Cases}. */
    public static Case of(String id, Supplier<? extends Request<?>> request) {
        return new Case(id, request);
    }

    /** The operation and its parameters, such as {@code quantize:mxfp4:bf16:20x96:hard}. */
    public String id() {
        return id;
    }

    public Request<?> request() {
        return request.get();
    }

    @Override
    public String toString() {
        return id;
    }
}
