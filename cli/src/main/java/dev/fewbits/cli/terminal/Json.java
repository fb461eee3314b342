package dev.fewbits.cli.terminal;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import dev.fewbits.models.Skipped;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Builds and prints results as JSON, with Jackson's streaming core alone, which loads quickly. */
public final class Json {
    private Json() {}

    /** An object from names and values in turn. It keeps their order and can be added to. */
    public static Map<String, @Nullable Object> object(@Nullable Object... namesAndValues) {
        Map<String, @Nullable Object> object = new LinkedHashMap<>();
        for (int i = 0; i < namesAndValues.length; i += 2) {
            object.put(String.valueOf(namesAndValues[i]), namesAndValues[i + 1]);
        }
        return object;
    }

    public static Stream<Map<String, ?>> skipped(List<Skipped> tensors) {
        return tensors.stream().map(one -> object("tensor", one.tensor(), "reason", one.reason()));
    }

    /**
     * Prints maps, collections, streams (as they are consumed), {@code long[]}, optionals, numbers, booleans and null;
     * anything else becomes its string. Non-finite numbers become "NaN", "Infinity" and "-Infinity".
     */
    static void print(Map<String, ?> object, PrintWriter out) {
        print(object, out, false);
    }

    /** With a line for each field, for a file that people edit. */
    public static void printIndented(Map<String, ?> object, PrintWriter out) {
        print(object, out, true);
    }

    private static void print(Map<String, ?> object, PrintWriter out, boolean indented) {
        JsonFactory factory = JsonFactory.builder()
                .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
                .enable(JsonWriteFeature.WRITE_NAN_AS_STRINGS)
                .disable(StreamWriteFeature.AUTO_CLOSE_TARGET)
                .build();
        try (JsonGenerator json = factory.createGenerator(out)) {
            write(object, indented ? json.useDefaultPrettyPrinter() : json);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        out.println();
    }

    private static void write(@Nullable Object value, JsonGenerator json) throws IOException {
        if (value instanceof Map<?, ?> object) {
            json.writeStartObject();
            for (Map.Entry<?, ?> field : object.entrySet()) {
                json.writeFieldName(String.valueOf(field.getKey()));
                write(field.getValue(), json);
            }
            json.writeEndObject();
        } else if (value instanceof Collection<?> items) {
            write(items.stream(), json);
        } else if (value instanceof Stream<?> items) {
            json.writeStartArray();
            for (var each = items.iterator(); each.hasNext(); ) {
                write(each.next(), json);
            }
            json.writeEndArray();
        } else if (value instanceof long[] numbers) {
            json.writeArray(numbers, 0, numbers.length);
        } else if (value instanceof Optional<?> optional) {
            write(optional.orElse(null), json);
        } else if (value == null || value instanceof Number || value instanceof Boolean) {
            json.writeObject(value);
        } else {
            json.writeString(value.toString());
        }
    }
}
