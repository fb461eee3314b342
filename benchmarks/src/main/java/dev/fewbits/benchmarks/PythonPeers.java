package dev.fewbits.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.util.Collections;
import java.util.Map;

/** The Python process that times the peers. It waits, idle, between cases. */
final class PythonPeers implements AutoCloseable {
    private final Process process;
    private final Writer requests;
    private final BufferedReader answers;

    PythonPeers(String python, String script, int threads) throws IOException {
        process = new ProcessBuilder(python, script, "--threads", Integer.toString(threads))
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        requests = process.outputWriter(UTF_8);
        answers = process.inputReader(UTF_8);
        // Its imports must not compete with the first benchmark.
        answer();
    }

    /** The name and the milliseconds of the peer's faster variant, eager or compiled. */
    Map.Entry<String, Double> fastest(String operation, String subject, String source) {
        try {
            requests.write(operation + " " + subject + " " + source + "\n");
            requests.flush();
            Map<String, Double> variants = new ObjectMapper().readValue(answer(), new TypeReference<>() {});
            return Collections.min(variants.entrySet(), Map.Entry.comparingByValue());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private String answer() throws IOException {
        String line = answers.readLine();
        if (line == null) {
            throw new IOException(
                    "the peers stopped: set PYTHON to an interpreter with tools/fixtures/requirements.txt installed");
        }
        return line;
    }

    @Override
    public void close() {
        process.destroy();
    }
}
