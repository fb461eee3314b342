package dev.fewbits.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.testkit.AnyTensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ActivationsTest {
    private static final int WIDTH = 64;
    private static final Tensor WEIGHTS = AnyTensor.seeded(1, 3 * WIDTH, WIDTH);
    private static final Tensor INPUT = Run.normal(12, WIDTH).cast(Formats.BF16).reshape(3, 4, WIDTH);

    @TempDir
    Path folder;

    private Path model;

    @BeforeEach
    void saveModel() {
        model = Run.save(
                folder.resolve("model.safetensors"),
                Map.of("h.0.c_attn.weight", WEIGHTS.transpose(), "h.0.up.weight", WEIGHTS, "h.1.up.weight", WEIGHTS));
    }

    private Path inputs(Map<String, Tensor> tensors) {
        return Run.save(folder.resolve("inputs.safetensors"), tensors);
    }

    private static double outputDb(Tensor input, Tensor weights) {
        double signal = 0;
        double noise = 0;
        for (long token = 0; token < INPUT.size(); token += WIDTH) {
            for (long row = 0; row < WEIGHTS.size(); row += WIDTH) {
                double exact = 0;
                double quantized = 0;
                for (int k = 0; k < WIDTH; k++) {
                    exact += INPUT.get(token + k) * WEIGHTS.get(row + k);
                    quantized += input.get(token + k) * weights.get(row + k);
                }
                signal += exact * exact;
                noise += (exact - quantized) * (exact - quantized);
            }
        }
        return 10 * Math.log10(signal / noise);
    }

    @ParameterizedTest
    @CsvSource({
        "transformer.h.0.c_attn,h.0.c_attn.weight,same,mxfp4",
        "h.0.up.weight,h.0.up.weight,int8/token,int8/token",
        "1.up.input,h.1.up.weight,none,none"
    })
    void measuresTheOutputOfTheLayerThatIsNamed(String saved, String weight, String option, String used)
            throws IOException {
        Path inputs = inputs(Map.of(saved, INPUT));
        JsonNode results = Run.json(
                        0, "analyze", model, "--schemes=mxfp4", "--activations", inputs, "--activation-scheme", option)
                .get("results");
        Tensor weights = Scheme.parse("mxfp4").fakeQuantize(WEIGHTS);
        Tensor input = used.equals("none") ? INPUT : Scheme.parse(used).fakeQuantize(INPUT);
        assertThat(results)
                .hasSize(3)
                .filteredOn(result -> !result.get("output_sqnr_db").isNull())
                .singleElement()
                .satisfies(result -> {
                    assertThat(result.get("tensor").asText()).isEqualTo(weight);
                    assertThat(result.get("activation_scheme").asText()).isEqualTo(used);
                    assertThat(result.get("output_sqnr_db").asDouble())
                            .isCloseTo(outputDb(input, weights), within(1e-4));
                    assertThat(result.get("weights_only_output_sqnr_db").asDouble())
                            .isCloseTo(outputDb(INPUT, weights), within(1e-4));
                });
    }

    @Test
    void oneTensorFeedsTheOneWeightWhateverItsName() throws IOException {
        Path inputs = inputs(Map.of("x", INPUT));
        Path csv = folder.resolve("out.csv");
        assertThat(Run.of("analyze", model, "--include", "h.1", "--activations", inputs, "--csv", csv)
                        .out())
                .contains("Outputs of 1 layer");
        assertThat(Files.readAllLines(csv).getFirst()).endsWith(",output_sqnr_db,weights_only_output_sqnr_db");
        Run.of("analyze", model, "--activations", inputs).isRefused("such as 'h.0.c_attn'", "--include");
    }

    @Test
    void saysWhichActivationsItLeftOut() {
        Run run = with(Map.of("h.0.up", INPUT, "lm_head", INPUT));
        assertThat(run.status()).isZero();
        assertThat(run.err()).contains("lm_head", "no weight has that name");
    }

    @Test
    void mistakesNameTheirCure() {
        with(Map.of("h.0.up", Run.normal(2, 48))).isRefused("'h.0.up.weight'", "48 wide", "64 inputs", "capture");
        with(Map.of("h.0.up", Run.normal(2, 192))).isRefused("not its output", "--in-out");
        with(Map.of("h.0.up", Tensor.of(new float[0], 0, WIDTH))).isRefused("no activations");
        float[] broken = new float[WIDTH];
        broken[5] = Float.NaN;
        with(Map.of("h.0.up", Tensor.of(broken, 1, WIDTH))).isRefused("NaN at index 5");
        with(Map.of("up", INPUT)).isRefused("could feed", "full name");
        with(Map.of("h.0.up", INPUT, "h.0.up.input", INPUT)).isRefused("both feed");
        Run.of("analyze", model, "--activation-scheme", "mxfp8").isRefused("add --activations");
        Path inputs = inputs(Map.of("h.0.up", INPUT));
        Run.of("analyze", model, "--activations", inputs, "--html", inputs).isRefused("would replace the source");
    }

    private Run with(Map<String, Tensor> tensors) {
        return Run.of("analyze", model, "--activations", inputs(tensors));
    }
}
