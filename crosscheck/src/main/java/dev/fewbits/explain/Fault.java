package dev.fewbits.explain;

import dev.fewbits.explain.internal.faults.KnownFault;

/**
 * A known kind of fault in a low-precision kernel.
 *
 * @param id stable, such as {@code fnuz-ocp-mixup}
 * @param cure what usually mends it
 * @param separatingInput an experiment that tells this fault from others with the same effect
 */
public record Fault(String id, String cure, String separatingInput) {
    static Fault of(KnownFault fault) {
        return new Fault(fault.id, fault.cure, fault.separatingInput);
    }

    @Override
    public String toString() {
        return id;
    }
}
