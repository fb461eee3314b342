package dev.fewbits.checkpoints;

import java.util.Locale;
import java.util.OptionalLong;

/**
 * Something wrong or risky in a checkpoint.
 *
 * @param id the kind of finding, a stable word such as {@code nan-code}
 * @param index the row-major index of the first element or scale concerned, where there is one
 */
public record Finding(String id, Severity severity, String tensor, OptionalLong index, String message, String remedy) {
    /** How much a finding matters. */
    public enum Severity {
        /** A fault: the model will not load, or will compute something else than was meant. */
        ERROR,
        /** The model works, perhaps worse than it could. */
        WARNING;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }
}
