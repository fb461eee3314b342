package dev.fewbits.models;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.fewbits.checkpoints.Entry;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.files.InputFiles;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.commons.io.input.XmlStreamReader;

/** Sequences of token ids, each of which starts at position 0. */
public final class Tokens {
    /** The length of a sequence that is cut from text, unless the model is made for less. */
    public static final int USUAL_CONTEXT = 512;

    private static final int MOST_TOKENS = 1 << 22;
    private static final int MOST_TEXT_BYTES = 16_000_000;

    /** The two parts of the built-in text. They share no passage. */
    public enum BuiltIn {
        CALIBRATION,
        EVALUATION;

        public String text() {
            try (InputStream in = Objects.requireNonNull(
                    Tokens.class.getResourceAsStream(name().toLowerCase(Locale.ROOT) + ".txt"))) {
                return new String(in.readAllBytes(), UTF_8).replace("\r", "");
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    private final List<int[]> sequences;

    private Tokens(List<int[]> sequences) {
        this.sequences =
                sequences.stream().filter(sequence -> sequence.length > 1).toList();
        if (this.sequences.isEmpty()) {
            throw new BadInputException("there is no sequence of two tokens or more, so nothing to predict");
        }
    }

    /** From integers [sequences, length], or one sequence [length]. */
    public static Tokens of(Entry ids) {
        if (!Set.of("int32", "i64").contains(ids.type()) || ids.shape().length == 0 || ids.shape().length > 2) {
            throw new BadInputException(ids + " holds no token ids: save them as int32 or int64, [sequences, length]");
        }
        requireFew(ids.size());
        Tensor values = ids.tensor();
        int length = (int) values.columns();
        return new Tokens(LongStream.range(0, length == 0 ? 0 : values.rows())
                .mapToObj(row -> IntStream.range(0, length)
                        .map(i -> (int) values.get(row * length + i))
                        .toArray())
                .toList());
    }

    public static Tokens of(int[]... sequences) {
        return new Tokens(Stream.of(sequences).map(int[]::clone).toList());
    }

    private static void requireFew(long tokens) {
        if (tokens > MOST_TOKENS) {
            throw new BadInputException("there are " + tokens + " tokens, and " + MOST_TOKENS + " is the limit");
        }
    }

    /** Cuts one long run of tokens into sequences, each of which starts with the opening. */
    static Tokens cut(int[] opening, int[] run, int context) {
        requireFew(run.length);
        return new Tokens(pieces(run, checked(context) - Math.min(opening.length, context - 1))
                .map(piece -> IntStream.concat(Arrays.stream(opening), Arrays.stream(piece))
                        .toArray())
                .toList());
    }

    private static int checked(int context) {
        if (context < 2) {
            throw new BadInputException("a context is 2 tokens or more, not " + context);
        }
        return context;
    }

    private static Stream<int[]> pieces(int[] run, int length) {
        return IntStream.range(0, Math.ceilDiv(run.length, length))
                .mapToObj(i -> Arrays.copyOfRange(run, i * length, (int) Math.min((i + 1L) * length, run.length)));
    }

    /** The same tokens, with longer sequences cut into pieces. */
    public Tokens cutTo(int context) {
        checked(context);
        return new Tokens(sequences.stream()
                .flatMap(sequence -> pieces(sequence, context))
                .toList());
    }

    /** So many of the sequences, evenly spread. */
    public Tokens spread(int count) {
        int kept = Math.min(count, sequences.size());
        return new Tokens(IntStream.range(0, kept)
                .mapToObj(i -> sequences.get(i * sequences.size() / kept))
                .toList());
    }

    /** Reads text that a user saved. Line ends become {@code \n}, as Python reads them. */
    public static String readText(Path file) {
        if (file.toString().matches("(?i).*\\.(jsonl?|parquet|arrow)")) {
            throw new BadInputException(
                    file + " holds records, whose markup would be taken for text: save the text alone, in a .txt file");
        }
        try {
            if (Files.size(file) > MOST_TEXT_BYTES) {
                throw new BadInputException(
                        file + " has more than " + MOST_TEXT_BYTES + " bytes, which is the limit for text");
            }
            try (Reader reader =
                    XmlStreamReader.builder().setPath(file).setCharset(UTF_8).get()) {
                String text = reader.readAllAsString();
                if (text.contains("\uFFFD") || text.contains("\0")) {
                    throw new BadInputException(
                            file + " is no text in UTF-8, or in UTF-16 with a byte order mark: save it as UTF-8");
                }
                if (text.isBlank()) {
                    throw new BadInputException(file + " holds no text");
                }
                return text.replaceAll("\r\n?", "\n");
            }
        } catch (IOException e) {
            throw InputFiles.unreadable(file, e);
        }
    }

    public long count() {
        return sequences.stream().mapToLong(sequence -> sequence.length).sum();
    }

    public List<int[]> sequences() {
        return sequences.stream().map(int[]::clone).toList();
    }
}
