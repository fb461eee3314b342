package dev.fewbits.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ExplainCommandTest {
    private final Tensor a = Run.normal(16, 40);
    private final Tensor b = Run.normal(8, 40);

    @TempDir
    Path folder;

    private String file = "";

    @BeforeEach
    void saveTheDump() {
        Tensor right = Gemm.of(a, b).run();
        float[] dead = right.toFloatArray();
        Arrays.fill(dead, 64, 128, 0);
        QuantizedTensor cut = Scheme.parse("int8/row/round=toward-zero").quantize(a);
        Map<String, Tensor> tensors = Map.of(
                "a",
                a,
                "b",
                b,
                "right",
                right,
                "<dead>",
                Tensor.of(dead, 16, 8),
                "codes",
                cut.codes(),
                "scales",
                cut.scales().multipliers());
        file = Run.save(folder.resolve("dump.safetensors"), tensors) + "#";
    }

    @Test
    void aCorrectRawDumpHasStatusZero() throws IOException {
        Tensor output = Gemm.of(a, b).withOutput(Formats.BF16).run();
        Path raw = Files.write(folder.resolve("c.bin"), output.data().toArray(ValueLayout.JAVA_BYTE));
        JsonNode json = Run.json(0, "explain", file + "a", file + "b", raw + "::bf16/shape=16x8");
        assertThat(json.get("verdict").asText()).isEqualTo("correct");
        assertThat(json.get("causes")).isEmpty();
        assertThat(json.get("accumulator_elements").asInt()).isEqualTo(128);
    }

    @Test
    void aFaultHasStatusOneAndAMap() throws IOException {
        Path page = folder.resolve("map.html");
        JsonNode json = Run.json(1, "explain", file + "a", file + "b", file + "<dead>", "--html", page);
        assertThat(json.get("verdict").asText()).isEqualTo("explained");
        assertThat(json.get("causes").findValuesAsText("id")).containsExactly("dead-tiles");
        assertThat(json.at("/first_bad/index").asInt()).isEqualTo(64);
        assertThat(Files.readString(page))
                .contains("<svg", "dead-tiles", "&lt;dead&gt;", "rows 8-8, columns 0-0: 1 bad")
                .doesNotContain("<dead>", "://", "<script");
        assertThat(Run.of("explain", file + "a", file + "b", file + "<dead>").out())
                .contains("0-7  ........", "8-15  ########");
    }

    @Test
    void twoTensorsAreAQuantizers() throws IOException {
        JsonNode json =
                Run.json(1, "explain", file + "a", file + "codes", "--scheme", "int8/row", "--scale", file + "scales");
        assertThat(json.get("causes").findValuesAsText("id")).containsExactly("truncation");
    }

    @Test
    void mistakesNameTheCure() {
        Run.of("explain", file + "a", file + "b").isRefused("--scale T", "A, B and OUTPUT");
        Run.of("explain", file + "a", file + "b", file + "right", "--scheme", "mxfp4")
                .isRefused("--a-scheme");
        Run.of("explain", file + "a", file + "codes", "--a-scale", "1").isRefused("three tensors");
        Run.of("explain", file + "b", file + "a", file + "right").isRefused("[16, 8]", "[8, 16]");
        Run.of("explain", file + "a", file + "b", file + "right", "--dtype", "int8")
                .isRefused("--dtype");
        Run.of("explain", file + "a", file + "b", file + "right", "--html", folder.resolve("dump.safetensors"))
                .isRefused("would replace the source");
    }
}
