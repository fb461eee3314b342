package dev.fewbits.cli.pages;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.samskivert.mustache.Escapers;
import com.samskivert.mustache.Mustache;
import dev.fewbits.cli.terminal.Numbers;
import dev.fewbits.cli.terminal.SafeText;
import dev.fewbits.cli.terminal.Table;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.io.Writer;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;

/** Fills the pages' templates. Every value is escaped, unless a template asks for the page's own script. */
final class Templates {
    private static final Mustache.Compiler COMPILER = Mustache.compiler()
            .emptyStringIsFalse(true)
            .withEscaper(text -> Escapers.HTML.escape(SafeText.terminal(text)))
            .withFormatter(value -> value instanceof Double pixels ? position(pixels) : value.toString())
            .withLoader(name -> new StringReader(resource(name)));

    private Templates() {}

    static void fill(String template, Map<String, ?> values, Writer out) throws IOException {
        // Filled first, since the engine would wrap a failure to write.
        out.write(COMPILER.compile(resource(template)).execute(values));
    }

    static String resource(String name) throws IOException {
        try (InputStream in = Objects.requireNonNull(Templates.class.getResourceAsStream(name), name)) {
            // A browser takes a script's digest after it has unified the line ends.
            return new String(in.readAllBytes(), UTF_8).replace("\r\n", "\n");
        }
    }

    /** To a tenth of a pixel. */
    static String position(double pixels) {
        return Numbers.exact(Math.rint(pixels * 10) / 10);
    }

    /** What table.html shows. */
    static Map<String, ?> table(Table table) {
        List<Map<String, ?>> rows = table.rows().stream()
                .<Map<String, ?>>map(row -> Map.of(
                        "cells",
                        IntStream.range(0, row.size())
                                .mapToObj(column -> Map.of(
                                        "text", row.get(column), "kind", table.isRightAligned(column) ? "" : "word"))
                                .toList()))
                .toList();
        return Map.of("headings", rows.getFirst(), "rows", rows.subList(1, rows.size()));
    }
}
