package dev.fewbits.checkpoints.internal.outputs;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.files.InputFiles;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Decides, for every output of every command, whether it may take the place of what is there. */
public final class Replacement {
    /** Lists the files of a folder that fewbits wrote, one a line. Only such a folder is ever replaced. */
    static final String LIST = ".fewbits-result";

    private static final int LIST_BYTES = 64_000_000;
    private static final int REPORT_START_BYTES = 4096;
    /** macOS leaves this wherever a folder was looked at. */
    private static final String FINDER_FILE = ".DS_Store";

    private Replacement() {}

    /** The place that an output takes. A link to a file is replaced itself, since what it points to may be shared. */
    static Path placeOf(Path path) throws IOException {
        if (Files.isDirectory(path)) {
            return path.toRealPath();
        }
        Path parent = path.toAbsolutePath().getParent();
        return parent != null && Files.isDirectory(parent)
                ? parent.toRealPath().resolve(path.getFileName())
                : path.toAbsolutePath();
    }

    /** Refuses a path that is taken, unless {@code force} is given and it is a file or an earlier result. */
    public static void requireAllowed(Path path, boolean force) {
        if (!Files.exists(path, LinkOption.NOFOLLOW_LINKS)) {
            return;
        }
        if (Files.isDirectory(path)) {
            strangerIn(path).ifPresent(why -> {
                throw new BadInputException(path + " already exists and " + why
                        + ", so not even --force replaces it: choose another name, or delete it yourself");
            });
        } else if (!Files.isRegularFile(path) && !Files.isSymbolicLink(path)) {
            throw new BadInputException(path + " is no regular file: choose another name");
        }
        if (!force) {
            throw new BadInputException(path + " already exists: choose another name, or add --force to replace it");
        }
    }

    private static Optional<String> strangerIn(Path folder) {
        try {
            Path real = folder.toRealPath();
            if (Path.of("").toRealPath().startsWith(real)) {
                return Optional.of("is the working folder, or holds it");
            }
            Path list = real.resolve(LIST);
            boolean isListed = Files.isRegularFile(list, LinkOption.NOFOLLOW_LINKS) && Files.size(list) <= LIST_BYTES;
            Set<String> own = isListed ? Set.copyOf(Files.readAllLines(list)) : Set.of();
            try (Stream<String> names = namesIn(real)) {
                return names.filter(name -> !own.contains(name) && !name.endsWith(FINDER_FILE))
                        .findFirst()
                        .map(name -> isListed
                                ? "holds '" + name + "', which is no part of the earlier result"
                                : "has no list to show that it is an earlier result");
            }
        } catch (IOException e) {
            throw InputFiles.unreadable(folder, e);
        } catch (UncheckedIOException e) {
            throw InputFiles.unreadable(folder, Objects.requireNonNull(e.getCause()));
        }
    }

    /** Leaves the list in a finished result. */
    static void mark(Path folder) throws IOException {
        Files.createFile(folder.resolve(LIST));
        try (Stream<String> names = namesIn(folder)) {
            Files.write(folder.resolve(LIST), names.sorted().toList());
        }
    }

    @SuppressWarnings("StreamResourceLeak") // callers close it
    private static Stream<String> namesIn(Path folder) throws IOException {
        return Files.walk(folder)
                .skip(1)
                .map(file -> folder.relativize(file)
                        .toString()
                        .replace(File.separatorChar, '/')
                        .replaceAll("\\R", "?"));
    }

    /** Whether the path is a file of its own that starts as a certain kind of fewbits' reports does. */
    public static boolean isReport(Path path, Pattern start) {
        if (!Files.isRegularFile(path, LinkOption.NOFOLLOW_LINKS)) {
            return false;
        }
        try (InputStream in = Files.newInputStream(path)) {
            return start.matcher(new String(in.readNBytes(REPORT_START_BYTES), UTF_8))
                    .lookingAt();
        } catch (IOException e) {
            throw InputFiles.unreadable(path, e);
        }
    }

    /** Refuses a path that is an input or holds one, by whatever name or link. */
    public static void requireApartFrom(Path path, Path input, String label) {
        if (!Files.exists(path) || !Files.exists(input)) {
            return;
        }
        try {
            Path place = placeOf(path);
            // A link in a replaced folder would go too, wherever it points.
            if (Files.isSameFile(path, input)
                    || input.toRealPath().startsWith(place)
                    || placeOf(input).startsWith(place)) {
                throw new BadInputException("writing " + path + " would replace " + label + ": choose another name");
            }
        } catch (IOException e) {
            throw InputFiles.unreadable(path, e);
        }
    }

    /** Refuses a file that exists within a source's folder, or that one of the folder's links points to. */
    public static void requireOutside(Path path, Path folder, String label) {
        if (!Files.exists(path, LinkOption.NOFOLLOW_LINKS) || Files.isDirectory(path)) {
            return;
        }
        try {
            if (placeOf(path).startsWith(folder.toRealPath())) {
                throw new BadInputException(
                        "writing " + path + " would replace " + label + " in part: choose another name");
            }
        } catch (IOException e) {
            throw InputFiles.unreadable(path, e);
        }
        InputFiles.list(folder).forEach(name -> requireApartFrom(path, folder.resolve(name), label + " in part"));
    }
}
