package dev.fewbits.checkpoints.internal.audit;

import java.util.regex.Pattern;

/** The names of a model's repeated blocks. */
final class Numbered {
    private static final Pattern NUMBER = Pattern.compile("(?<![^.])\\d++(?=\\.)");

    private Numbered() {}

    /** A name that is the same in every block, and for every expert. */
    static String inAnyBlock(String name) {
        return NUMBER.matcher(name).replaceAll("#");
    }
}
