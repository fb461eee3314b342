package dev.fewbits.explain.internal.kits;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.fewbits.explain.internal.faults.KnownFault;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** What goes into one kind of kit. */
public interface KitPlan {
    /** The case whose last axis is not the one that was asked for. */
    String RAGGED = "ragged";

    interface Case {
        /**
         * Writes the tensors, adds to the case's entry in the manifest, and returns those of the faults that it reveals.
         * A case that no kernel could pass at this shape writes nothing and returns nothing.
         */
        Optional<Set<KnownFault>> write(KitFiles files, ObjectNode entry, Set<KnownFault> hidden) throws IOException;
    }

    record Named(String name, String purpose, Case content) {}

    /** Adds what was asked for to the manifest. */
    void describe(ObjectNode manifest);

    List<Named> cases();

    /** The faults that a kernel for these formats can have, at some shape. */
    Set<KnownFault> possibleFaults();

    /** What the user should hear about the target. */
    List<String> notes();
}
