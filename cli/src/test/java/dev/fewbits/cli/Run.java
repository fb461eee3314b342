package dev.fewbits.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.fewbits.checkpoints.CheckpointWriter;
import dev.fewbits.checkpoints.Destination;
import dev.fewbits.formats.Formats;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Stream;

/** One run of the command line, in this JVM. */
record Run(int status, String out, String err) {
    static Run of(Object... arguments) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        int status = Main.run(
                new PrintWriter(out),
                new PrintWriter(err),
                Stream.of(arguments).map(Object::toString).toArray(String[]::new));
        return new Run(status, out.toString(), err.toString());
    }

    /** Runs with {@code --json}, and requires the status and exactly one object. */
    static JsonNode json(int status, Object... arguments) throws IOException {
        Run run = of(Stream.concat(Stream.of(arguments), Stream.of("--json")).toArray());
        assertThat(run.status).as(run.err).isEqualTo(status);
        return new ObjectMapper()
                .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
                .readTree(run.out);
    }

    static Path save(Path path, Map<String, Tensor> tensors) {
        CheckpointWriter writer = new CheckpointWriter();
        new TreeMap<>(tensors).forEach(writer::add);
        writer.write(new Destination(path, true));
        return path;
    }

    static Tensor normal(int rows, int columns) {
        return Tensor.of(
                        new Random(rows)
                                .doubles((long) rows * columns)
                                .map(u -> Math.tan(3 * u - 1.5))
                                .toArray(),
                        rows,
                        columns)
                .cast(Formats.F32);
    }

    void isRefused(String... words) {
        assertThat(status).as(err).isEqualTo(Status.BAD_INPUT);
        assertThat(err).hasLineCount(1).contains(words).doesNotContain("Exception");
        assertThat(out).isEmpty();
    }
}
