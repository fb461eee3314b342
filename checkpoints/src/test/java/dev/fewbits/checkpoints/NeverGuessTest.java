package dev.fewbits.checkpoints;

import static dev.fewbits.checkpoints.Samples.floats;
import static dev.fewbits.checkpoints.Samples.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.backend.Backends;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Codes are read only when all that lies around them is accounted for. What is not read is never called corrupt. */
class NeverGuessTest {
    private static final Tensor CODES = row(Formats.E4M3FN, 0x38, 0x40);

    @TempDir
    Path folder;

    private void assertNotRead(Path source, String found) {
        List<Consumer<Checkpoint>> commands = List.of(
                open -> open.entries().forEach(Entry::values),
                open -> Audit.standard().run(open, Progress.NONE),
                open -> CheckpointDequantizer.write(
                        open, Formats.F32, Backends.java(), Samples.fresh(folder.resolve("out")), Progress.NONE));
        for (Consumer<Checkpoint> command : commands) {
            assertThatThrownBy(() -> {
                        try (Checkpoint open = Sources.open(source)) {
                            command.accept(open);
                        }
                    })
                    .isInstanceOf(BadInputException.class)
                    .hasMessageContainingAll("fewbits does not read", found)
                    .hasMessageNotContaining("corrupt");
        }
    }

    private Path model(String settings, Map<String, Tensor> tensors) throws IOException {
        return Samples.folder(folder.resolve("m"), settings, tensors);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "a.l.alpha",
                "a.l.scale",
                "a.l.weight_sf",
                "a.l.weight.absmax",
                "a.l.weight_quantizer._amax",
                "a.l_scale",
                "scales.a.l"
            })
    void aScaleUnderAnUnknownNameIsNotTakenForOne(String name) throws IOException {
        assertNotRead(model("", Map.of("a.l.weight", CODES, name, floats(2))), name);
        assertNotRead(
                model(
                        "'quant_method':'fp8'",
                        Map.of("a.l.weight", CODES, "a.l.weight_scale", floats(3), name, floats(2))),
                name);
    }

    @Test
    void anUnknownPartMayBeTheScaleThatSeemsToBeMissing() throws IOException {
        assertNotRead(model("'quant_method':'fp8'", Map.of("l.weight", CODES, "l.gain", floats(2))), "l.gain");
    }

    @Test
    void fp8WithNothingBesideItHasScaleOne() throws IOException {
        Path model = model(
                "",
                Map.of(
                        "l.weight",
                        CODES,
                        "l.bias",
                        CODES,
                        "l.norm.scale",
                        CODES,
                        "table",
                        CODES,
                        "logit_scale",
                        floats(5),
                        "attn.bias",
                        row(Formats.UINT8, 1, 0),
                        "position_ids",
                        row(Formats.INT32, 0, 1)));
        assertThat(Samples.values(model + "#l.weight")).containsExactly(1, 2);
        assertThat(Samples.audit(Audit.standard(), model)).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "l.weight,uint32,l.biases",
        "l.weight,int8,l.SCB",
        "l.weight,uint8,l.weight.quant_map",
        "l.q_weight,int32,l.q_invperm",
        "l.W_q,uint8,l.zero",
        "l.weight._data,int8,l.weight._scale",
        "l.codes,int16,l.scales",
        "l.qweight,int32,l.scales"
    })
    void packedWordsOfAnUnknownMethodAreNoPlainIntegers(String codes, String format, String beside) throws IOException {
        assertNotRead(model("", Map.of(codes, row(Format.parse(format), 1, 2), beside, floats(2))), "'l.");
    }

    @Test
    void soAreWordsThatStandAloneOrUnderAnotherMethodsConfig() throws IOException {
        assertNotRead(model("", Map.of("l.weight", row(Formats.INT32, 1, 2))), "packed");
        assertNotRead(
                model("'quant_method':'fp8'", Map.of("l.weight", row(Formats.UINT8, 1), "l.weight_scale", floats(1))),
                "U8");
    }

    @Test
    void theOperandsOfADumpAreCodesButNotValues() throws IOException {
        Path dump = model("", Map.of("a", CODES, "a_scale", floats(2)));
        assertThat(Samples.names(dump)).containsExactlyInAnyOrder("a", "a_scale");
        assertThat(Samples.values(dump + "#a::e4m3fn")).containsExactly(1, 2);
        assertNotRead(dump, "a_scale");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {'quantization':{'group_size':64,'bits':4}}                      | group_size
            {'llm_config':{'quantization_config':{'quant_method':'hqq'}}}    | hqq
            {'quantization_config':{'quant_method':'fp8','fmt':'e3m4'}}      | e3m4
            {'quantization_config':{'quant_method':'fp8','swizzled':true}}   | swizzled
            {'quantization':{'qformat_weight':'int4'}}                       | int4
            {'quantization_config':{'quant_method':'auto-round','packing_format':'mlx'}} | mlx
            {'quantization_config':{'quant_method':'quark','algo_config':[{'name':'rotation'}]}} | rotation
            {'quantization_config':{'quant_method':'quark','global_quant_config':{'weight':{'dtype':'mx9'}}}} | mx9
            """)
    void aMarkInTheConfigIsAccountedFor(String config, String found) throws IOException {
        Path model = model("", Map.of("l.weight", CODES, "l.weight_scale", floats(2)));
        Files.writeString(model.resolve("config.json"), config.replace('\'', '"'));
        assertNotRead(model, found);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            quantization_format    | blocks                                                  | quantization_format
            _quantization_metadata | {'layers':{'l':{'format':'svdquant'}}}                  | svdquant
            _quantization_metadata | {'layers':{'l':{'format':'float8_e4m3fn','convrot':true}}} | convrot
            _quantization_metadata | {'layers':{}}                                           | marks
            """)
    void aMarkInTheHeaderIsAccountedFor(String key, String value, String found) {
        Path file = folder.resolve("m.safetensors");
        new CheckpointWriter()
                .add("l.weight", CODES)
                .add("l.weight_scale", floats(2))
                .metadata(key, value.replace('\'', '"'))
                .write(file);
        assertNotRead(file, found);
    }

    @Test
    void whatContradictsItsConfigIsCalledCorrupt() throws IOException {
        Samples.assertRefused(
                model("'quant_method':'fp8'", Map.of("l.weight", CODES)), "is corrupt", "l.weight_scale' is missing");
    }
}
