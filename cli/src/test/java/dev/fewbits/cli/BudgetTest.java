package dev.fewbits.cli;

import static dev.fewbits.testkit.NumericAssertions.assertSameBits;
import static java.nio.charset.StandardCharsets.UTF_16;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Sources;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.testkit.AnyTensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BudgetTest {
    private static final String FUSED = "h.0.c_attn.weight";
    private static final Tensor FUSED_WEIGHTS = Run.normal(64, 192);
    private static final Tensor QUIET = AnyTensor.seeded(1, 64, 128);

    @TempDir
    Path folder;

    private Path model;
    private Path plan;
    private Path out;

    @BeforeEach
    void saveModel() {
        model = Run.save(
                folder.resolve("model.safetensors"),
                Map.of(
                        FUSED,
                        FUSED_WEIGHTS,
                        "quiet",
                        QUIET,
                        "loud",
                        Run.normal(32, 256),
                        "bias",
                        Tensor.of(new float[3])));
        plan = folder.resolve("plan.json");
        out = folder.resolve("out.safetensors");
    }

    @ParameterizedTest
    @ValueSource(doubles = {4.25, 4.5, 5.3, 7, 16})
    void quantizeDeliversWhatThePlanPromisesAndNoSingleSchemeBeatsIt(double budget) throws IOException {
        JsonNode report = Run.json(0, "analyze", model, "--budget", budget, "--plan", plan);
        double promisedDb = report.at("/plan/sqnr_db").asDouble();
        assertThat(report.get("summary"))
                .filteredOn(single -> single.get("bits_per_weight").asDouble() <= budget)
                .isNotEmpty()
                .allMatch(single -> single.get("sqnr_db").asDouble() <= promisedDb);

        JsonNode written = Run.json(0, "quantize", model, "--plan", plan, "-o", out);
        double bits = 8.0 * (written.get("bytes").asLong() - 3 * Float.BYTES) / (64 * 192 + 64 * 128 + 32 * 256);
        assertThat(bits)
                .isLessThanOrEqualTo(budget)
                .isCloseTo(report.at("/plan/bits_per_weight").asDouble(), within(1e-9));
        assertThat(Run.json(1, "compare", model, out).get("sqnr_db").asDouble()).isCloseTo(promisedDb, within(1e-9));
    }

    @Test
    void spendsBitsOnTheLoudTensorUnlessItsInputIsQuiet() throws IOException {
        Object[] arguments = {"analyze", model, "--exclude", "c_attn", "--schemes", "mxfp4,mxfp8", "--budget", 6.25};
        JsonNode chosen = Run.json(0, arguments).get("plan");
        assertThat(chosen.get("tensors").toString()).isEqualTo("{\"loud\":\"mxfp8\",\"quiet\":\"mxfp4\"}");
        assertThat(chosen.at("/best_single/scheme").asText()).isEqualTo("mxfp4");
        assertThat(Run.of(arguments).out()).contains("the plan takes 6.25", "mxfp4, the best single scheme");

        float[] faint = new float[256];
        faint[0] = 0.01f;
        Path inputs = Run.save(folder.resolve("inputs.safetensors"), Map.of("loud", Tensor.of(faint, 1, 256)));
        Run mixed = Run.of(append(arguments, "--activations=" + inputs));
        assertThat(mixed.err()).contains("errors of the weights alone", "'quiet'");
        assertThat(mixed.out()).contains("plan's squared error");

        Run.save(inputs, Map.of("loud", Tensor.of(faint, 1, 256), "quiet", Run.normal(1, 128)));
        assertThat(Run.json(0, append(arguments, "--activations=" + inputs))
                        .at("/plan/tensors")
                        .toString())
                .isEqualTo("{\"loud\":\"mxfp4\",\"quiet\":\"mxfp8\"}");
    }

    private static Object[] append(Object[] arguments, Object last) {
        Object[] all = Arrays.copyOf(arguments, arguments.length + 1);
        all[arguments.length] = last;
        return all;
    }

    @Test
    void takesATypedPlanAndTheWholeJsonOfAnAnalysis() throws IOException {
        Files.writeString(
                plan, "{\"sqnr_db\": Infinity, \"tensors\": { // mine\r\n\"" + FUSED + "\": \"NVFP4\",}}", UTF_16);
        Run.json(0, "quantize", model, "--plan", plan, "-o", out);
        requireWritten(Scheme.parse("nvfp4/axis=0"));
        try (Checkpoint written = Sources.open(out)) {
            assertSameBits(QUIET, written.entry("quiet").tensor());
        }

        Files.writeString(
                plan,
                Run.json(0, "analyze", model, "--schemes", "mxfp4", "--budget", 5, "--in-out", "none")
                        .toString());
        Run.json(0, "quantize", model, "--plan", plan, "-o", out, "--force");
        requireWritten(Scheme.parse("mxfp4"));
    }

    private void requireWritten(Scheme scheme) {
        try (Checkpoint written = Sources.open(out)) {
            assertSameBits(scheme.quantize(FUSED_WEIGHTS), written.entry(FUSED).quantized(Tensor.HEAP));
        }
    }

    @Test
    void mistakesNameTheirCure() throws IOException {
        Run.of("analyze", model, "--budget", 4, "--plan", plan).isRefused("cannot be met", "raise it to 4.25");
        // Before any value is read: this one would be refused too.
        Path nan = Run.save(folder.resolve("nan.safetensors"), Map.of("n", Tensor.of(new float[] {Float.NaN}, 1, 1)));
        Run.of("analyze", nan, "--budget", 4).isRefused("raise it to 12");
        Run.of("analyze", model, "--budget", "NaN").isRefused("above zero");
        Run.of("analyze", model, "--plan", plan).isRefused("--budget");
        Run.of("analyze", model, "--budget", 5, "--plan", plan, "--html", plan).isRefused("named twice");
        Run.of("analyze", model, "--budget", 5, "--plan", model).isRefused("would replace the source");
        Path zeros = Run.save(folder.resolve("zeros.safetensors"), Map.of("z", Tensor.of(new float[4], 2, 2)));
        Run.of("analyze", zeros, "--budget", 30, "--schemes", "torchao:fp8-row").isRefused("'z'", "--exclude");

        Run.of("quantize", model, "-o", out).isRefused("--scheme", "--plan");
        Run.of("quantize", model, "-o", out, "--plan", plan, "--scheme", "mxfp4")
                .isRefused("either");

        Run.of("quantize", model, "-o", out, "--plan", plan).isRefused("there is no plan");
        withPlan("").isRefused("names no tensors");
        withPlan("{'version': 2}").isRefused("version 2");
        withPlan("{'tensors':\n{'quiet' 'mxfp4'}}").isRefused("line 2");
        withPlan("{'tensors': {'quiet': 'mxfp4', 'quiet': 'mxfp8'}}").isRefused("Duplicate", "quiet");
        withPlan("{'tensors': {'quiet': 'mxfp5'}}").isRefused("'quiet'", "mxfp5");
        withPlan("{'tensors': {'absent': 'mxfp4'}}").isRefused("'absent'", "make one from this source");
        withPlan("{'tensors': {'quiet': 'mxfp4'}, 'transposed': ['quite']}").isRefused("'quite'");
        withPlan("{'tensors': {'quiet': 'mxfp4'}, 'transposed': true}").isRefused("no list of names");
        assertThat(out).doesNotExist();
    }

    private Run withPlan(String json) throws IOException {
        Files.writeString(plan, json.replace('\'', '"'));
        return Run.of("quantize", model, "-o", out, "--plan", plan);
    }

    @Test
    void aPlanThatTheFirstReleaseWroteIsAppliedWhole() throws IOException {
        Path released = Path.of("src/test/resources/fixtures/first-release-plan.json");
        String gpt2 = "../test-support/resources/fixtures/decoders/gpt2";
        JsonNode promised = new ObjectMapper().readTree(released.toFile());

        JsonNode written = Run.json(0, "quantize", gpt2, "--plan", released, "-o", out);
        assertThat(written.get("quantized")).hasSize(10);
        assertThat(written.get("transposed")).containsExactlyInAnyOrderElementsOf(promised.get("transposed"));
        Run.json(1, "compare", gpt2, out)
                .get("results")
                .forEach(result -> assertThat(result.get("mismatches").asLong() > 0)
                        .isEqualTo(
                                promised.get("tensors").has(result.get("tensor").asText())));
        try (Checkpoint stored = Sources.open(out.toString())) {
            promised.get("tensors")
                    .properties()
                    .forEach(tensor -> assertThat(stored.entry(tensor.getKey()).type())
                            .startsWith(tensor.getValue().asText()));
        }
    }
}
