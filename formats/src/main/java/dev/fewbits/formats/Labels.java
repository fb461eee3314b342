package dev.fewbits.formats;

import java.util.Arrays;
import java.util.Locale;

/** Finds an enum constant by the label that it prints, ignoring letter case, hyphens and underscores. */
public final class Labels {
    private Labels() {}

    /**
     * Returns the choice that prints as {@code name}.
     *
     * @param kind what the choices are, for the message
     * @throws BadInputException listing the choices, if none does
     */
    public static <E extends Enum<E>> E parse(String kind, String name, E[] choices) {
        for (E choice : choices) {
            if (fold(choice.toString()).equals(fold(name))) {
                return choice;
            }
        }
        throw new BadInputException("unknown " + kind + " '" + name + "': use one of " + Arrays.toString(choices));
    }

    private static String fold(String name) {
        return name.strip().toLowerCase(Locale.ROOT).replace("-", "").replace("_", "");
    }
}
