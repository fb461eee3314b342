package dev.fewbits.models;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.CheckpointExporter;
import dev.fewbits.checkpoints.Destination;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.Progress;
import dev.fewbits.checkpoints.Sources;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.ErrorStats;
import dev.fewbits.tensor.Tensor;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EvaluatorTest {
    @TempDir
    Path folder;

    private Checkpoint written(Quantization job) {
        Path path = folder.resolve("quantized");
        job.write(Backends.java(), new Destination(path, true), Progress.NONE);
        return Sources.open(path.toString());
    }

    private static double[] logChances(Tensor logits, int row) {
        double[] line = LongStream.range(0, logits.columns())
                .mapToDouble(i -> logits.get(row * logits.columns() + i))
                .toArray();
        double total = Math.log(Arrays.stream(line).map(Math::exp).sum());
        return Arrays.stream(line).map(logit -> logit - total).toArray();
    }

    private static int likeliest(double[] line) {
        return IntStream.range(0, line.length)
                .reduce((a, b) -> line[b] > line[a] ? b : a)
                .orElseThrow();
    }

    @ParameterizedTest
    @CsvSource({"llama, mxfp4", "gpt2, int4/group=16/asym", "mixtral-stacked, e4m3fn/row", "qwen3-moe, nvfp4"})
    void figuresFollowTheirDefinitionsOnTheDequantizedWeights(String name, String scheme) {
        try (Checkpoint source = Decoders.open(name);
                Checkpoint quantized =
                        written(Quantization.ofScheme(source, TensorFilter.USUAL, Scheme.parse(scheme)))) {
            Checkpoint plain = Checkpoint.of(
                    "dequantized",
                    quantized.entries().stream().collect(Collectors.toMap(Entry::name, Entry::values)),
                    source.configJson().orElseThrow());
            int[] ids = Decoders.tokens(name).sequences().getFirst();
            Tensor before = LanguageModel.of(source).logits(ids);
            Tensor after = LanguageModel.of(plain).logits(ids);
            double[] divergences = new double[ids.length];
            double surprise = 0;
            double agreements = 0;
            for (int row = 0; row < ids.length; row++) {
                double[] p = logChances(before, row);
                double[] q = logChances(after, row);
                divergences[row] = IntStream.range(0, p.length)
                        .mapToDouble(i -> Math.exp(p[i]) * (p[i] - q[i]))
                        .sum();
                surprise -= row + 1 < ids.length ? q[ids[row + 1]] : 0;
                agreements += likeliest(p) == likeliest(q) ? 1 : 0;
            }
            double kl = Arrays.stream(divergences).average().orElseThrow();
            double variance =
                    Arrays.stream(divergences).map(d -> (d - kl) * (d - kl)).sum() / (ids.length - 1);

            List<Evaluation.Result> results = Evaluator.of(LanguageModel.of(source))
                    .run(
                            List.of(Decoders.variant(source, scheme), Variant.ofCheckpoint(quantized)),
                            Tokens.of(ids),
                            Progress.NONE)
                    .results();
            Evaluation.Result result = results.getFirst();
            assertThat(result.kl()).isCloseTo(kl, withinPercentage(0.01));
            assertThat(result.klError()).isCloseTo(Math.sqrt(variance / ids.length), withinPercentage(0.01));
            assertThat(result.perplexity()).isCloseTo(Math.exp(surprise / (ids.length - 1)), withinPercentage(0.001));
            assertThat(result.top1()).isEqualTo(agreements / ids.length);
            assertThat(result.logitSqnrDb())
                    .isEqualTo(ErrorStats.between(before, after).sqnrDb());
            assertThat(results.getLast())
                    .usingRecursiveComparison()
                    .ignoringFields("name")
                    .isEqualTo(result);
        }
    }

    private static Evaluation.Result onChip(Checkpoint source, Backend backend, int threads, String accumulator) {
        Evaluator evaluator = Evaluator.of(LanguageModel.of(source, backend, threads))
                .withActivationScheme(Scheme.parse("e4m3fnuz/token"))
                .withCacheScheme(Scheme.parse("int8/row"))
                .withAccumulator(Accumulator.parse(accumulator));
        return Decoders.result(evaluator, Decoders.variant(source, "e4m3fnuz/row"), Decoders.random(2, 12, 0));
    }

    @Tag("slow")
    @Test
    void figuresDependOnTheArithmeticButNotOnTheBackend() {
        try (Checkpoint source = Decoders.open("mixtral")) {
            Evaluation.Result result = onChip(source, Backends.named("vector", 3), 3, "cdna3");
            assertThat(onChip(source, Backends.named("scalar", 1), 1, "cdna3")).isEqualTo(result);
            assertThat(onChip(source, Backends.java(), 1, "exact")).isNotEqualTo(result);
        }
    }

    @Test
    void activationsAndTheCacheEachAddDamage() {
        try (Checkpoint source = Decoders.open("qwen3")) {
            Evaluator plain = Evaluator.of(LanguageModel.of(source));
            Variant none = Decoders.variant(source, Variant.NONE);
            Tokens tokens = Decoders.random(2, 24, 0);
            assertThat(Decoders.result(plain, none, tokens).kl()).isZero();
            for (Function<Scheme, Evaluator> with :
                    List.<Function<Scheme, Evaluator>>of(plain::withActivationScheme, plain::withCacheScheme)) {
                double coarse = Decoders.result(with.apply(Scheme.parse("int6/row")), none, tokens)
                        .logitSqnrDb();
                double fine = Decoders.result(with.apply(Scheme.parse("int8/row")), none, tokens)
                        .logitSqnrDb();
                assertThat(fine - coarse).as("two bits").isCloseTo(12, within(2.0));
            }
        }
    }

    @Test
    void aCheckpointRunsWithTheActivationsThatItDeclares() {
        try (Checkpoint source = Decoders.open("llama");
                Checkpoint quantized =
                        written(Quantization.ofScheme(source, TensorFilter.USUAL, Scheme.parse("e4m3fn/row"))
                                .exportedBy(CheckpointExporter.of("compressed-tensors", true)))) {
            Evaluator plain = Evaluator.of(LanguageModel.of(source));
            Tokens tokens = Decoders.random(2, 24, 0);
            Variant weights = Decoders.variant(source, "e4m3fn/row");
            assertThat(Decoders.result(plain, Variant.ofCheckpoint(quantized), tokens)
                            .kl())
                    .isEqualTo(
                            Decoders.result(plain.withActivationScheme(Scheme.parse("e4m3fn/token")), weights, tokens)
                                    .kl())
                    .isGreaterThan(Decoders.result(plain, weights, tokens).kl());
        }
    }

    @Test
    void anotherModelIsRefused() {
        try (Checkpoint source = Decoders.open("llama");
                Checkpoint other = Decoders.open("qwen3")) {
            assertThatThrownBy(() -> Decoders.result(
                            Evaluator.of(LanguageModel.of(source)),
                            Variant.ofCheckpoint(other),
                            Decoders.random(1, 4, 0)))
                    .hasMessageContaining("another model");
        }
    }
}
