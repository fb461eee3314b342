package dev.fewbits.checkpoints.internal.layouts;

import java.util.OptionalLong;

/** What a check found. An audit reports it as a finding, whose fields mean the same. */
public record Defect(String id, boolean isError, String tensor, OptionalLong index, String message, String remedy) {
    public static Defect error(String id, String tensor, String message, String remedy) {
        return new Defect(id, true, tensor, OptionalLong.empty(), message, remedy);
    }

    public static Defect warning(String id, String tensor, String message, String remedy) {
        return error(id, tensor, message, remedy).asWarningIf(true);
    }

    public Defect asWarningIf(boolean harmless) {
        return harmless ? new Defect(id, false, tensor, index, message, remedy) : this;
    }

    public Defect at(long position) {
        return new Defect(id, isError, tensor, OptionalLong.of(position), message, remedy);
    }
}
