package dev.fewbits.models;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.fewbits.backend.Backends;
import dev.fewbits.checkpoints.Audit;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.CheckpointExporter;
import dev.fewbits.checkpoints.Destination;
import dev.fewbits.checkpoints.Progress;
import dev.fewbits.checkpoints.Sources;
import dev.fewbits.gptq.LayerHessian;
import dev.fewbits.gptq.OutputScales;
import dev.fewbits.models.analysis.Analysis;
import dev.fewbits.models.analysis.Analyzer;
import dev.fewbits.models.analysis.Budget;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.LayerOutput;
import dev.fewbits.tensor.Tensor;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CalibrationTest {
    private static final Tokens CALIBRATION = Decoders.random(16, 32, 1);
    private static final Tokens HELD_OUT = Decoders.random(16, 32, 2);
    private static final CheckpointExporter EXPORTER = CheckpointExporter.of("compressed-tensors", false);

    @TempDir
    Path folder;

    private Checkpoint calibrated(Checkpoint source, Quantization job, Quantization.Method method) {
        Path path = folder.resolve("quantized");
        job.calibrated(LanguageModel.of(source), CALIBRATION, method)
                .write(Backends.java(), new Destination(path, false), Progress.NONE);
        return Sources.open(path.toString());
    }

    private static Quantization job(Checkpoint source, String scheme) {
        return Quantization.ofScheme(source, TensorFilter.USUAL, Scheme.parse(scheme));
    }

    private static double kl(Checkpoint source, Variant variant) {
        return Decoders.result(Evaluator.of(LanguageModel.of(source)), variant, HELD_OUT)
                .kl();
    }

    /** The forward pass is the oracle of the backward one: each tensor's estimate is held against running the model with it. */
    @Tag("slow")
    @ParameterizedTest
    @CsvSource({
        "qwen3, model.embed_tokens.weight",
        "qwen3, model.layers.0.self_attn.k_proj.weight",
        "qwen3, model.layers.0.mlp.gate_proj.weight",
        "qwen3, lm_head.weight",
        "mistral, model.layers.0.self_attn.q_proj.weight",
        "gpt2, transformer.h.0.attn.c_attn.weight",
        "gpt2, transformer.h.0.mlp.c_fc.weight",
        "qwen3-moe, model.layers.1.mlp.experts.1.up_proj.weight",
    })
    void sensitivityPredictsTheDivergence(String name, String tensor) {
        try (Checkpoint source = Decoders.open(name)) {
            Scheme scheme = Scheme.parse("int6/row");
            Tokens tokens = Decoders.random(256, 8, 3);
            LanguageModel model = LanguageModel.of(source);
            Variant alone = new Variant(
                    "",
                    source,
                    Map.of(tensor, source.model().of(tensor).inputAxis().orient(scheme)),
                    Set.of());

            assertThat(Sensitivity.measure(model, tokens, Set.of(tensor), List.of(scheme), Progress.NONE)
                            .divergence(tensor, 0))
                    .isCloseTo(
                            Decoders.result(Evaluator.of(model), alone, tokens).kl(), withinPercentage(25));
        }
    }

    @Test
    void aPlanBeatsTheUniformSchemeOfItsSize() {
        try (Checkpoint source = Decoders.open("qwen3")) {
            List<String> schemes = List.of("int3/row", "int4/row", "int5/row", "int6/row", "int8/row");
            Analysis analysis =
                    Analyzer.of(schemes, Backends.java()).run(source, TensorFilter.USUAL.select(source), Progress.NONE);
            TensorFilter all = new TensorFilter(List.of("role:linear,role:embedding,role:head"), List.of(), "auto");
            Variant uniform = Variant.ofScheme(source, all.select(source), "int5/row");
            Plan plan = Budget.bySensitivity(
                            analysis, uniform.bitsPerWeight(), LanguageModel.of(source), CALIBRATION, Progress.NONE)
                    .plan();
            Variant planned = Variant.ofPlan(source, plan, TensorFilter.USUAL);

            assertThat(plan.schemes()).containsKeys("model.embed_tokens.weight", "lm_head.weight");
            assertThat(planned.bitsPerWeight()).isLessThanOrEqualTo(uniform.bitsPerWeight());
            assertThat(kl(source, planned)).isLessThan(kl(source, uniform));
        }
    }

    @Tag("slow")
    @ParameterizedTest
    @CsvSource({"llama, int4/group=16", "gpt2, int4/row/asym", "mixtral, mxfp4", "qwen3, nvfp4"})
    void gptqBeatsPlainRoundingOnOtherTokens(String name, String scheme) {
        try (Checkpoint source = Decoders.open(name);
                Checkpoint quantized = calibrated(source, job(source, scheme), Quantization.Method.GPTQ)) {
            assertThat(kl(source, Variant.ofCheckpoint(quantized)))
                    .isLessThan(kl(source, Decoders.variant(source, scheme)));
        }
    }

    @Test
    void scaleSearchSparesALargeWeightThatMeetsALoudInput() {
        Random random = new Random(0);
        Tensor weights = Tensor.of(
                IntStream.range(0, 8 * 256)
                        .mapToDouble(i -> i % 256 == 0 ? 6 : random.nextGaussian())
                        .toArray(),
                8,
                256);
        Tensor inputs = Tensor.of(
                IntStream.range(0, 512 * 256)
                        .mapToDouble(i -> random.nextGaussian() * (i % 256 == 0 ? 50 : 1))
                        .toArray(),
                512,
                256);
        Scheme searched = Scheme.parse("int4/row/scale=mse");
        Scales scales = OutputScales.search(LayerHessian.of(inputs, Backends.java()), weights, searched);
        LayerOutput layer = LayerOutput.of(inputs, weights);
        double plain = layer.errors(inputs, Scheme.parse("int4/row").fakeQuantize(weights))
                .sqnrDb();

        assertThat(layer.errors(inputs, searched.fakeQuantize(weights)).sqnrDb())
                .isLessThan(plain - 3);
        assertThat(layer.errors(inputs, searched.quantize(weights, scales).dequantize())
                        .sqnrDb())
                .isGreaterThanOrEqualTo(plain);
    }

    @ParameterizedTest
    @CsvSource({"e4m3fn/tensor, input_scale", "int8/row, input_scale", "nvfp4, input_global_scale"})
    void staticScalesAreStoredAndUsed(String scheme, String part) {
        CheckpointExporter exporter = EXPORTER.withStaticActivations().withCacheScheme(Scheme.parse("e4m3fn/tensor"));
        try (Checkpoint source = Decoders.open("llama");
                Checkpoint quantized =
                        calibrated(source, job(source, scheme).exportedBy(exporter), Quantization.Method.RTN)) {
            String layer = "model.layers.0.self_attn.k_proj.";
            float[] largest = {0};
            LanguageModel.of(source)
                    .listen(
                            CALIBRATION,
                            (weight, inputs) -> {
                                for (float value :
                                        weight.name().startsWith(layer) ? inputs.toFloatArray() : new float[0]) {
                                    largest[0] = Math.max(largest[0], Math.abs(value));
                                }
                            },
                            Progress.NONE);
            double expected = scheme.equals("nvfp4")
                    ? 2688.0 / largest[0]
                    : largest[0] / (scheme.startsWith("int8") ? 127.0 : 448.0);

            assertThat(quantized.entry(layer + part).tensor().get(0)).isEqualTo((float) expected);
            assertThat(quantized
                            .cacheScheme("model.layers.1.self_attn", "v")
                            .orElseThrow()
                            .scales())
                    .isPresent();
            assertThat(Audit.standard().run(quantized, Progress.NONE)).isEmpty();
            double weightsAlone = kl(source, Decoders.variant(source, scheme));
            assertThat(kl(source, Variant.ofCheckpoint(quantized)))
                    .isStrictlyBetween(weightsAlone, 3 * weightsAlone + 0.02);
        }
    }

    @Test
    void staticScalesAreNotWrittenWithoutCalibration() {
        try (Checkpoint source = Decoders.open("llama")) {
            Quantization job = job(source, "e4m3fn/row").exportedBy(EXPORTER.withStaticActivations());
            assertThatThrownBy(() ->
                            job.write(Backends.java(), new Destination(folder.resolve("out"), false), Progress.NONE))
                    .hasMessageContaining("calibration");
            assertThat(folder).isEmptyDirectory();
        }
    }
}
