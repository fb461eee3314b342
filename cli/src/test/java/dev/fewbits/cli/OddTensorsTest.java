package dev.fewbits.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.CheckpointWriter;
import dev.fewbits.checkpoints.Sources;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Scalars, vectors and empty tensors go through the commands with their shapes and values. */
class OddTensorsTest {
    /** Exact in every scheme that is used here. */
    private static final float VALUE = 448 * 6;

    @TempDir
    Path folder;

    static Stream<long[]> shapes() {
        return Stream.of(new long[][] {{}, {0}, {5}, {0, 0}, {0, 32}, {32, 0}, {1, 1}, {2, 0, 32}, {0, 32, 32}});
    }

    private static Tensor filled(long... shape) {
        float[] values = new float[(int) Arrays.stream(shape).reduce(1, Math::multiplyExact)];
        Arrays.fill(values, VALUE);
        return Tensor.of(values, shape);
    }

    private Path inFp8(long... shape) {
        Path file = folder.resolve("fp8.safetensors");
        new CheckpointWriter()
                .add("a.weight", Scheme.parse("e4m3fn/tensor").quantize(filled(shape)))
                .write(file);
        return file;
    }

    private void assertHolds(Path source, long... shape) throws IOException {
        Path values = folder.resolve("values.safetensors");
        Run.json(0, "audit", source);
        Run.json(0, "dequantize", source, "-o", values, "--force");
        try (Checkpoint result = Sources.open(values)) {
            Tensor tensor = result.entry("a.weight").values();
            assertThat(tensor.shape()).isEqualTo(shape);
            assertThat(tensor.toFloatArray()).isEqualTo(filled(shape).toFloatArray());
        }
    }

    @ParameterizedTest
    @MethodSource("shapes")
    void surviveQuantizingBesideAMatrix(long[] shape) throws IOException {
        Path model = Run.save(folder.resolve("model"), Map.of("a.weight", filled(shape), "b.weight", filled(2, 32)));
        JsonNode analysis = Run.json(0, "analyze", model, "--schemes", "mxfp4");
        assertThat(analysis.get("results")).hasSize(shape.length < 2 ? 1 : 2);
        Path ours = folder.resolve("ours");
        Run.json(0, "quantize", model, "--scheme", "nvfp4", "-o", ours);
        assertHolds(ours, shape);
        Path theirs = folder.resolve("theirs");
        Run.json(0, "quantize", model, "--scheme", "e4m3fn/row", "--layout", "compressed-tensors", "-o", theirs);
        assertHolds(theirs, shape);
        assertThat(Run.json(0, "compare", model, theirs).get("results")).hasSize(2);
    }

    @ParameterizedTest
    @MethodSource("shapes")
    void surviveConverting(long[] shape) throws IOException {
        Path fnuz = folder.resolve("fnuz.safetensors");
        Run.json(0, "convert", inFp8(shape), "--to", "fnuz", "-o", fnuz);
        assertHolds(fnuz, shape);
    }

    @Test
    void aSumOverNothingIsZero() throws IOException {
        Path operand = inFp8(2, 0);
        Path product = folder.resolve("c.safetensors");
        Run.json(0, "gemm", operand, operand, "-o", product);
        try (Checkpoint result = Sources.open(product)) {
            assertThat(result.entry("c").values().toFloatArray()).containsExactly(0, 0, 0, 0);
        }
    }

    @Test
    void whereAMatrixIsNeededAScalarIsRefused() {
        Path scalar = Run.save(folder.resolve("scalar.safetensors"), Map.of("a", filled()));
        Path out = folder.resolve("out.safetensors");
        Run.of("analyze", scalar).isRefused("fewer than 2 axes");
        Run.of("quantize", scalar, "--scheme", "mxfp4", "-o", out).isRefused("fewer than 2 axes");
        Run.of("gemm", scalar, scalar, "-o", out).isRefused("is a scalar");
    }
}
