package dev.fewbits.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.zip.GZIPInputStream;

/** One record of a peer's recorded outputs. tools/fixtures/records.py describes the file format. */
public record Fixture(Map<String, String> fields) {
    /** The records of {@code fixtures/NAME.txt.gz} in the module's test resources. */
    public static List<Fixture> read(String name) {
        String resource = "/fixtures/" + name + ".txt.gz";
        try (InputStream text =
                new GZIPInputStream(Objects.requireNonNull(Fixture.class.getResourceAsStream(resource), resource))) {
            return new String(text.readAllBytes(), UTF_8)
                    .lines()
                    .filter(line -> !line.startsWith("#"))
                    .map(Fixture::parse)
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Fixture parse(String line) {
        return new Fixture(Arrays.stream(line.split("\t"))
                .map(field -> field.split("=", 2))
                .collect(Collectors.toMap(pair -> pair[0], pair -> pair[1])));
    }

    public boolean has(String key) {
        return fields.containsKey(key);
    }

    public String text(String key) {
        return Objects.requireNonNull(fields.get(key), key);
    }

    /** An array's bit patterns. */
    public long[] bits(String key) {
        LongStream.Builder patterns = LongStream.builder();
        for (String run : text(key).split(" ", -1)) {
            int star = run.indexOf('*');
            long pattern = Long.parseUnsignedLong(star < 0 ? run : run.substring(0, star), 16);
            for (int left = star < 0 ? 1 : Integer.parseInt(run.substring(star + 1)); left > 0; left--) {
                patterns.add(pattern);
            }
        }
        return patterns.build().toArray();
    }
}
