package dev.fewbits.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.fewbits.checkpoints.CheckpointWriter;
import dev.fewbits.checkpoints.Destination;
import dev.fewbits.cli.terminal.Status;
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

    /** Runs a shell script in which {@code $JAVA} starts a JVM with this build on its class path. */
    static Run inShell(Path folder, String script) throws IOException, InterruptedException {
        ProcessBuilder builder = new ProcessBuilder("bash", "-c", script).directory(folder.toFile());
        builder.environment()
                .merge(
                        "PATH",
                        Path.of(System.getProperty("java.home"), "bin").toString(),
                        (rest, jdk) -> jdk + ":" + rest);
        builder.environment().put("JAVA", "java -XX:TieredStopAtLevel=1 -XX:-UsePerfData -XX:+UseSerialGC");
        builder.environment().put("CLASSPATH", System.getProperty("java.class.path"));
        builder.environment().remove("JAVA_TOOL_OPTIONS");
        Process process = builder.start();
        String out = new String(process.getInputStream().readAllBytes(), UTF_8);
        String err = new String(process.getErrorStream().readAllBytes(), UTF_8);
        return new Run(process.waitFor(), out, err);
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
