package dev.fewbits.models;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Progress;
import dev.fewbits.checkpoints.Sources;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.sqnr.ErrorStats;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class LanguageModelTest {
    @ParameterizedTest
    @ValueSource(
            strings = {"llama", "llama3", "mistral", "qwen2", "qwen3", "gpt2", "mixtral", "mixtral-stacked", "qwen3-moe"
            })
    void agreesWithTransformers(String name) {
        try (Checkpoint source = Decoders.open(name);
                Checkpoint recorded = Decoders.recorded(name)) {
            LanguageModel model = LanguageModel.of(source);
            Tokens tokens = Decoders.tokens(name);
            Tensor logits = model.logits(tokens.sequences().getFirst());
            Tensor expected = recorded.entry("last_logits").tensor();
            Tensor last = logits.slice(0, logits.rows() - expected.rows(), logits.rows());

            assertThat(ErrorStats.between(expected, last).sqnrDb()).isGreaterThan(100);
            assertThat(Evaluator.of(model).run(List.of(), tokens, Progress.NONE).perplexity())
                    .isCloseTo(recorded.entry("perplexity").tensor().get(0), withinPercentage(0.001));
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "'model_type': 'gemma2' | gemma2",
                "'rope_scaling': {'rope_type': 'yarn', 'factor': 4} | yarn",
                "'partial_rotary_factor': 0.5 | partial_rotary_factor",
                "'attn_logit_softcapping': 30 | attn_logit_softcapping",
                "'hidden_act': 'relu' | relu",
                "'layer_types': ['linear_attention'] | linear_attention",
                "'num_hidden_layers': 1 | model.layers.1.",
                "'num_hidden_layers': 3 | model.layers.2.",
                "'hidden_size': 64 | [260, 64]",
                "'attention_bias': true | q_proj.bias",
            })
    void whatItCannotRunIsRefusedByName(String fields, String named) {
        try (Checkpoint source = Decoders.open("llama")) {
            assertThatThrownBy(() -> LanguageModel.of(Decoders.withConfig(source, fields)))
                    .isInstanceOf(BadInputException.class)
                    .hasMessageContaining(named);
        }
    }

    @Test
    void tokensThatTheModelLacksAreRefused() {
        try (Checkpoint source = Decoders.open("gpt2")) {
            LanguageModel model = LanguageModel.of(source);
            assertThatThrownBy(() -> model.logits(1, 48)).hasMessageContaining("[0, 1] is 48");
            assertThatThrownBy(() -> model.logits(new int[161])).hasMessageContaining("160 positions");
            assertThatThrownBy(() -> model.tokenize("text", 8)).hasMessageContaining("tokenizer.json");
        }
    }

    @Test
    void textBecomesTheTokensThatHuggingFaceGives() {
        try (Checkpoint source = Decoders.open("llama");
                Checkpoint ids = Decoders.open("llama-text.npy")) {
            int[] expected = Tokens.of(ids.entries().getFirst()).sequences().getFirst();
            LanguageModel model = LanguageModel.of(source);

            assertThat(model.tokenize("the café 🙂\nthen", 512).sequences()).containsExactly(expected);
            assertThat(model.tokenize("the café 🙂\nthen", 5).sequences().get(1))
                    .containsExactly(0, expected[5], expected[6], expected[7], expected[8]);
        }
    }

    @Test
    void aBrokenTokenizerIsNamed(@TempDir Path folder) throws IOException {
        for (String file : List.of("config.json", "model.safetensors")) {
            Files.copy(Decoders.FOLDER.resolve("llama").resolve(file), folder.resolve(file));
        }
        Files.writeString(folder.resolve("tokenizer.json"), "{\"model\": 3");
        try (Checkpoint source = Sources.open(folder.toString())) {
            assertThatThrownBy(() -> LanguageModel.of(source).tokenize("text", 8))
                    .isInstanceOf(BadInputException.class)
                    .hasMessageContaining("tokenizer.json");
        }
    }

    @Test
    void textReadsAlikeHoweverItWasSaved(@TempDir Path folder) throws IOException {
        Path file = folder.resolve("text");
        for (Charset charset : List.of(StandardCharsets.UTF_8, StandardCharsets.UTF_16LE, StandardCharsets.UTF_16BE)) {
            Files.writeString(file, "\uFEFFcafé\r\nau lait\r", charset);
            assertThat(Tokens.readText(file)).isEqualTo("café\nau lait\n");
        }
        Files.writeString(file, "café au lait", StandardCharsets.ISO_8859_1);
        assertThatThrownBy(() -> Tokens.readText(file)).hasMessageContaining("save it as UTF-8");
    }

    @Test
    void theBuiltInTextsShareNoLongLine() {
        assertThat(Tokens.BuiltIn.EVALUATION.text().lines().filter(line -> line.length() > 30))
                .hasSizeGreaterThan(40)
                .doesNotContainAnyElementsOf(
                        Tokens.BuiltIn.CALIBRATION.text().lines().toList());
    }
}
