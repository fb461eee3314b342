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

    /** Names for the system's loader, then paths. Newer versions come first. */
    List<String> candidates(Settings settings) {
        Optional<String> stated = settings.get(override());
        if (stated.isPresent()) {
            return List.of(stated.get());
        }
        List<String> candidates = new ArrayList<>(List.of(file));
        for (int version = newest; version >= oldest; version--) {
            candidates.add(file + "." + version);
        }
        Path root = Path.of(settings.get(rootVariable).orElse(usualRoot));
        for (Path folder : List.of(root.resolve("lib"), root.resolve("lib64"))) {
            candidates.add(folder.resolve(file).toString());
            candidates.addAll(versionsIn(folder));
        }
        return candidates;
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
        List<String> tried = new ArrayList<>();
        for (String candidate : candidates(settings)) {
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
