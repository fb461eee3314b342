package dev.fewbits.hip.internal.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A kernel file in the jar, with the macros that it is compiled under. */
public record Program(String file, String definitions) {
    private static final Pattern INCLUDE = Pattern.compile("#include \"(.+)\"");

    public static Program of(String file) {
        return new Program(file, "");
    }

    public Program with(String macro, Object value) {
        return new Program(file, definitions + "#define " + macro + " " + value + "\n");
    }

    /** One self-contained text, so that it alone is the cache's key. */
    public String source() {
        StringBuilder source = new StringBuilder(definitions);
        append(file, new HashSet<>(), source);
        return source.toString();
    }

    private static void append(String name, Set<String> included, StringBuilder source) {
        if (!included.add(name)) {
            return;
        }
        List<String> lines = read(name).lines().toList();
        source.append("#line 1 \"").append(name).append("\"\n");
        for (int i = 0; i < lines.size(); i++) {
            Matcher include = INCLUDE.matcher(lines.get(i));
            if (include.matches()) {
                append(include.group(1), included, source);
                source.append("#line ").append(i + 2).append(" \"").append(name).append('"');
            } else if (!lines.get(i).equals("#pragma once")) {
                source.append(lines.get(i));
            }
            source.append('\n');
        }
    }

    private static String read(String name) {
        try (InputStream text = Program.class.getResourceAsStream("/dev/fewbits/hip/kernels/" + name)) {
            return new String(Objects.requireNonNull(text, name).readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
