package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.QuantizerDump;

/** A kind of fault, with the forms in which it can be replayed. A new one is a subclass, listed in {@link Catalogue}. */
public abstract class KnownFault {
    /** Stable, such as {@code fnuz-ocp-mixup}. */
    public final String id;

    /** What usually mends it. */
    public final String cure;

    /** An experiment that tells this fault from others with the same effect. */
    public final String separatingInput;

    KnownFault(String id, String cure, String separatingInput) {
        this.id = id;
        this.cure = cure;
        this.separatingInput = separatingInput;
    }

    /** Adds the forms that it can take in a GEMM kernel. */
    void inGemm(Variants variants) {}

    /** Adds the forms that it can take in a quantization kernel. */
    void inQuantizer(QuantizerDump dump, Forms forms) {}

    /** Whether it can strike some groups of a grouped GEMM and leave the others alone. */
    public boolean singlesOutGroups() {
        return false;
    }

    @Override
    public String toString() {
        return id;
    }
}
