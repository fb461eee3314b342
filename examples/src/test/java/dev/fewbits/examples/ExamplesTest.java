package dev.fewbits.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.fewbits.checkpoints.CheckpointWriter;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.testkit.AnyTensor;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs each example, and checks what it prints. */
class ExamplesTest {
    private static String printedBy(Runnable example) {
        PrintStream usual = System.out;
        ByteArrayOutputStream printed = new ByteArrayOutputStream();
        System.setOut(new PrintStream(printed, true, UTF_8));
        try {
            example.run();
        } finally {
            System.setOut(usual);
        }
        return printed.toString(UTF_8);
    }

    /** The first number after the words, with a decimal point or comma. */
    private static double after(String words, String text) {
        return Pattern.compile(Pattern.quote(words) + " (\\d+[.,]\\d+)")
                .matcher(text)
                .results()
                .mapToDouble(match -> Double.parseDouble(match.group(1).replace(',', '.')))
                .findFirst()
                .orElseThrow(() -> new AssertionError("no number follows '" + words + "' in " + text));
    }

    @Test
    void firstQuantization() {
        // At a scale of 1/8, values spread evenly to 8 err by 2/48 + 2/12 + 2/3 + 8/3 against a signal of 512/3.
        assertThat(after("mxfp4 [256, 256]:", printedBy(FirstQuantization::main)))
                .isCloseTo(10 * Math.log10(512 / 3.0 / (2 / 48.0 + 2 / 12.0 + 2 / 3.0 + 8 / 3.0)), within(0.1));
    }

    @Test
    void customFormat() {
        String printed = printedBy(CustomFormat::main);
        assertThat(printed).contains("e2m2 reaches 7.0 and rounds 2.7 to 2.5");
        assertThat(after("measured", printed)).isCloseTo(after("predicted", printed), within(0.2));
    }

    @Test
    void withNd4j() {
        String printed = printedBy(WithNd4j::main);
        assertThat(after("GPTQ", printed)).isGreaterThan(after("rounded", printed) + 3);
    }

    @Test
    @Tag("slow")
    void thirdPartyBackend() {
        assertThat(printedBy(ThirdPartyBackend::main)).containsPattern("example: [1-9]\\d* passed, 0 failed");
    }

    @Test
    void compareMethods(@TempDir Path folder) {
        Tensor tokens =
                Gemm.of(AnyTensor.seeded(1, 200, 8), AnyTensor.seeded(2, 32, 8)).run();
        CheckpointWriter writer = new CheckpointWriter();
        writer.add("up.weight", AnyTensor.seeded(3, 16, 32));
        writer.add("up.calibration", tokens.slice(0, 0, 150));
        writer.add("up.held_out", tokens.slice(0, 150, 200));
        Path file = folder.resolve("layers.safetensors");
        writer.write(file);
        String printed = printedBy(() -> CompareMethods.main(file.toString()));
        assertThat(after("| GPTQ |", printed)).isGreaterThan(after("Plain rounding |", printed) + 3);
        assertThat(after("2:4 with GPTQ |", printed)).isGreaterThan(after("2:4 by magnitude |", printed) + 3);
    }
}
