package dev.fewbits.checkpoints.internal.layouts;

import java.util.OptionalLong;

/** What a check found. An audit reports it as a finding, whose fields mean the same. */
public record Fault(String id, boolean isError, String tensor, OptionalLong index, String message, String remedy) {
    public static Fault error(String id, String tensor, String message, String remedy) {
        return new Fault(id, true, tensor, OptionalLong.empty(), message, remedy);
    }

    public static Fault warning(String id, String tensor, String message, String remedy) {
        return error(id, tensor, message, remedy).asWarningIf(true);
    }

    public Fault asWarningIf(boolean harmless) {
        return harmless ? new Fault(id, false, tensor, index, message, remedy) : this;
    }

    public Fault at(long position) {
        return new Fault(id, isError, tensor, OptionalLong.of(position), message, remedy);
    }
}
