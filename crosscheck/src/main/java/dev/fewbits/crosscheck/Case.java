package dev.fewbits.crosscheck;

import dev.fewbits.backend.Request;
import dev.fewbits.gemm.Accumulator;
import java.util.Optional;
import java.util.function.Supplier;

/** One request to hold a backend to. Its data is made anew on demand, and is the same each time. */
public final class Case {
    private final String id;
    private final Supplier<? extends Request<?>> request;
    private final Optional<Accumulator> unit;

    private Case(String id, Supplier<? extends Request<?>> request, Optional<Accumulator> unit) {
        this.unit = unit;
        this.id = id;
        this.request = request;
    }

    /** A case of your own, to run beside those of {@link Cases}. */
    public static Case of(String id, Supplier<? extends Request<?>> request) {
        return new Case(id, request, Optional.empty());
    }

    /** The same case, in which the {@code native} accumulator must sum as this model does. */
    Case withUnit(Accumulator model) {
        return new Case(id, request, Optional.of(model));
    }

    Optional<Accumulator> unit() {
        return unit;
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
