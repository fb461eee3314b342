package dev.fewbits.hip.internal.runtime;

import dev.fewbits.backend.UnavailableException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The vendors' libraries, and where each is looked for. */
public enum LibrarySearch {
    HIP("amdhip64", 8, 6, "ROCM_PATH", "/opt/rocm"),
    HIPRTC("hiprtc", 8, 6, "ROCM_PATH", "/opt/rocm"),
    CUDA("cuda", 1, 1, "CUDA_PATH", "/usr/local/cuda"),
    NVRTC("nvrtc", 14, 12, "CUDA_PATH", "/usr/local/cuda");

    private final String file;
    private final int newest;
    private final int oldest;
    private final String rootVariable;
    private final String usualRoot;

    LibrarySearch(String stem, int newest, int oldest, String rootVariable, String usualRoot) {
        file = "lib" + stem + ".so";
        this.newest = newest;
        this.oldest = oldest;
        this.rootVariable = rootVariable;
        this.usualRoot = usualRoot;
    }

    /** The variable that names the library's file, in place of the search. */
    String override() {
        return "FEWBITS_" + name() + "_LIBRARY";
    }

    /** The stated root, then names for the system's loader, or those names and then the usual root. Newer versions come first. */
    List<String> candidates(Settings settings) {
        Stream<String> names = Stream.concat(
                Stream.of(file),
                IntStream.iterate(newest, version -> version >= oldest, version -> version - 1)
                        .mapToObj(version -> file + "." + version));
        Optional<String> stated = settings.get(rootVariable);
        Path root = Path.of(stated.orElse(usualRoot));
        Stream<String> paths = Stream.of("lib", "lib64").map(root::resolve).flatMap(this::candidatesIn);
        return unlessOverridden(
                settings, stated.isPresent() ? Stream.concat(paths, names) : Stream.concat(names, paths));
    }

    private List<String> unlessOverridden(Settings settings, Stream<String> candidates) {
        return settings.get(override()).map(List::of).orElseGet(candidates::toList);
    }

    private Stream<String> candidatesIn(Path folder) {
        return Stream.concat(Stream.of(folder.resolve(file).toString()), versionsIn(folder).stream());
    }

    private List<String> versionsIn(Path folder) {
        Pattern versioned = Pattern.compile(Pattern.quote(file) + "\\.(\\d{1,9})");
        try (Stream<Path> files = Files.list(folder)) {
            return files.map(path -> versioned.matcher(path.getFileName().toString()))
                    .filter(Matcher::matches)
                    .sorted(Comparator.comparingInt(name -> -Integer.parseInt(name.group(1))))
                    .map(name -> folder.resolve(name.group()).toString())
                    .toList();
        } catch (IOException e) {
            // The folder still appears in the list of what was tried, with the plain name.
            return List.of();
        }
    }

    /** Loads the first candidate that loads. It stays loaded: GPU runtimes do not survive being unloaded. */
    public NativeLibrary load(Settings settings) {
        return loadFirst(candidates(settings));
    }

    /** As {@link #load}, from one folder alone. */
    NativeLibrary loadFrom(Path folder, Settings settings) {
        return loadFirst(unlessOverridden(settings, candidatesIn(folder)));
    }

    private NativeLibrary loadFirst(List<String> candidates) {
        List<String> tried = new ArrayList<>();
        for (String candidate : candidates) {
            try {
                return new NativeLibrary(candidate);
            } catch (IllegalArgumentException e) {
                boolean exists = candidate.contains("/") && Files.exists(Path.of(candidate));
                tried.add(candidate + (exists ? " (exists, but it or a library it needs does not load)" : ""));
            }
        }
        throw new UnavailableException("no library: " + file + " was not found. Tried " + String.join(", ", tried)
                + ". Install it, or set " + rootVariable + " or " + override());
    }
}
