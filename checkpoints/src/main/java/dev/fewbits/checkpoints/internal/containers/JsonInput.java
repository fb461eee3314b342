package dev.fewbits.checkpoints.internal.containers;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.files.InputFiles;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Parses JSON from mapped files, within the {@link Limits}. */
public final class JsonInput {
    /** Reads a document from its first token on. */
    interface Parsing<T> {
        T from(JsonParser parser) throws IOException;
    }

    private static final StreamReadConstraints CONSTRAINTS = StreamReadConstraints.builder()
            .maxNestingDepth(Limits.NESTING)
            .maxNameLength(Limits.NAME_CHARS)
            .maxStringLength(Limits.STRING_CHARS)
            .build();

    // Tensor names never repeat, so a table of them would only cost memory.
    public static final JsonFactory STRICT = JsonFactory.builder()
            .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
            .streamReadConstraints(CONSTRAINTS)
            .build();

    /** Python writes NaN and Infinity into configs. */
    private static final JsonFactory CONFIG = JsonFactory.builder()
            .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
            .streamReadConstraints(
                    CONSTRAINTS.rebuild().maxTokenCount(Limits.CONFIG_TOKENS).build())
            .build();

    private JsonInput() {}

    /** Parses one JSON object. A refusal says what is wrong, and leaves naming the file to the caller. */
    public static <T> T parse(JsonFactory factory, MemorySegment text, Parsing<T> parsing) {
        return parse(() -> factory.createParser(InputFiles.stream(text)), parsing);
    }

    /** As {@link #parse}, for a safetensors header, which is UTF-8 by definition. */
    static <T> T parseHeader(MemorySegment text, Parsing<T> parsing) {
        return parse(
                () -> STRICT.createParser(new InputStreamReader(InputFiles.stream(text), UTF_8.newDecoder())), parsing);
    }

    private interface Opening {
        JsonParser open() throws IOException;
    }

    private static <T> T parse(Opening opening, Parsing<T> parsing) {
        try (JsonParser parser = opening.open()) {
            expect(parser.nextToken(), JsonToken.START_OBJECT, "its JSON is no object");
            T result = parsing.from(parser);
            if (parser.nextToken() != null) {
                throw new BadInputException("more text follows its JSON object");
            }
            return result;
        } catch (StreamConstraintsException e) {
            throw new BadInputException(
                    "its JSON is past a limit: " + e.getOriginalMessage().replaceAll(", from `.*`", ""), e);
        } catch (JsonProcessingException e) {
            String where = e.getLocation() == null
                    ? ""
                    : " at line " + e.getLocation().getLineNr() + ", column "
                            + e.getLocation().getColumnNr();
            throw new BadInputException(
                    "its JSON is broken" + where + ": "
                            + e.getOriginalMessage().replaceAll("(?s)( \\(start marker| \\(for |: enable `).*", ""),
                    e);
        } catch (IOException e) {
            throw new BadInputException("its JSON is not UTF-8 text", e);
        }
    }

    /** Parses a config or a listing, whole. */
    public static JsonNode parseTree(MemorySegment text) {
        return parse(CONFIG, text, Trees.MAPPER::readTree);
    }

    /** Loaded only when there is a tree to read, since that takes longer than reading a header does. */
    private static final class Trees {
        static final ObjectMapper MAPPER = new ObjectMapper();
    }

    static void expect(@Nullable JsonToken found, JsonToken wanted, String otherwise) {
        if (found != wanted) {
            throw new BadInputException(otherwise);
        }
    }
}
