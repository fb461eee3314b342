package dev.fewbits.checkpoints.internal.containers;

/** The dotted names of tensors and modules. */
public final class Names {
    private Names() {}

    /** The name up to and with its last dot. */
    public static String prefixOf(String name) {
        return name.substring(0, name.lastIndexOf('.') + 1);
    }

    /** The name after its last dot. */
    public static String partOf(String name) {
        return name.substring(name.lastIndexOf('.') + 1);
    }
}
