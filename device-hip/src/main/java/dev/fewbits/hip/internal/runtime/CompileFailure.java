package dev.fewbits.hip.internal.runtime;

import dev.fewbits.backend.UnavailableException;

/** The compiler turned a kernel down, crashed, or could not be started. */
public final class CompileFailure extends UnavailableException {
    private static final long serialVersionUID = 1L;

    CompileFailure(String what) {
        super("compile failed: " + what);
    }

    CompileFailure(String what, Throwable cause) {
        super("compile failed: " + what, cause);
    }
}
