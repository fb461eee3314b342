package dev.fewbits.checkpoints.internal.text;

import dev.fewbits.formats.BadInputException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** {@code SOURCE[#NAME][::DESCRIPTION]}. Both a path and a name may themselves hold a {@code #}. */
public record Reference(String source, @Nullable String name, Description description) {
    public static Reference parse(String text) {
        if (text.isEmpty() || text.contains("\0")) {
            throw new BadInputException("'" + text + "' is no path: name a file or a checkpoint folder");
        }
        if (exists(text)) {
            return new Reference(text, null, Description.NONE);
        }
        int colons = text.lastIndexOf("::");
        Description description = colons < 0 ? Description.NONE : Description.parse(text.substring(colons + 2));
        String rest = colons < 0 ? text : text.substring(0, colons);
        for (int hash = rest.lastIndexOf('#'); hash > 0 && !exists(rest); hash = rest.lastIndexOf('#', hash - 1)) {
            if (exists(rest.substring(0, hash)) || hash == rest.indexOf('#')) {
                return new Reference(rest.substring(0, hash), rest.substring(hash + 1), description);
            }
        }
        return new Reference(rest, null, description);
    }

    private static boolean exists(String path) {
        try {
            return Files.exists(Path.of(path));
        } catch (InvalidPathException e) {
            return false;
        }
    }

    /** Whether the source is an address with this prefix, and no file of that name. */
    public boolean startsWith(String prefix) {
        return source.startsWith(prefix) && !exists(source);
    }

    public boolean isStandardInput() {
        return source.equals("-") && !exists(source);
    }

    public Path path() {
        try {
            return Path.of(source);
        } catch (InvalidPathException e) {
            throw new BadInputException("'" + source + "' is no path here: " + e.getReason(), e);
        }
    }
}
