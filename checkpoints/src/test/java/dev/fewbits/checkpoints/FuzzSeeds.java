package dev.fewbits.checkpoints;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.fewbits.checkpoints.internal.containers.CheckpointFolder;
import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.quant.Scheme;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The valid inputs that fuzzing starts from. */
final class FuzzSeeds {
    private static final Path FIXTURES = Path.of("src/test/resources/fixtures");

    private FuzzSeeds() {}

    static List<byte[]> of(FuzzedParser parser) throws IOException {
        return switch (parser) {
            case SAFETENSORS -> files("stored-layout-1", "nvfp4.safetensors", "group-index.safetensors");
            case HEADER ->
                texts(
                        "{'__metadata__':{'format':'pt'},'w':{'dtype':'BF16','shape':[2,2],'data_offsets':[0,8]}}\0abcdefgh",
                        "{'e':{'dtype':'F32','shape':[3,0],'data_offsets':[0,0]},'s':{'dtype':'F4','shape':[2],'data_offsets':[0,1]}}\0a");
            case NPY ->
                files(
                        "files",
                        "counting-fortran-big-endian.npy",
                        "counting-version3.npy",
                        "counting-int64.npy",
                        "scalar.npy");
            case NPZ -> files("other-files", "stored.npz", "compressed.npz");
            case CONFIG -> models();
            case INDEX -> texts("{'metadata':{'total_size':8},'weight_map':{'w':'model.safetensors'}}");
            case CSV ->
                texts(
                        "\n\ufeffsep=;\r\nTitle;;\r\nname;a;b\r\n'x';1.234,5;-2e-3\r\ny;0,5;7\r\n",
                        "f32/skip=1/decimal=point\n0,1\n# note\n1.5,'1,234'\n",
                        "\n| a | b |\n|---|---|\n| 1 | 2 |\n",
                        "e2m1\ntensor([[0.5, 6.],\n [1, -3]])");
            case RAW_DUMP ->
                texts("int16/shape=6x8", "int4/shape=4x5/strides=1x4/offset=0x10", "uint8/shape=(2,3,4)/strides=0,4,1");
            case SCHEME ->
                texts(Stream.concat(
                                Scheme.named().stream()
                                        .flatMap(scheme -> Stream.of(scheme.toString(), scheme.definition())),
                                Stream.of(
                                        "e3m4b2fnuz/group=2/axis=0/round=stochastic/seed=1/percentile=99.5/overflow=nonfinite",
                                        "uint3/block=2x2/asym/scale=mse",
                                        "nvfp4/tensor-amax=3"))
                        .toArray(String[]::new));
            case FORMAT -> texts("float8_e4m3fn", "e3m4b2fnuz", "uint4b8", "int8f6", "BF16", "e8m0");
        };
    }

    private static List<byte[]> texts(String... texts) {
        return Stream.of(texts)
                .map(text -> text.replace('\'', '"').getBytes(UTF_8))
                .toList();
    }

    private static List<byte[]> files(String folder, String... names) throws IOException {
        List<byte[]> files = new ArrayList<>();
        for (String name : names) {
            files.add(Files.readAllBytes(FIXTURES.resolve(folder).resolve(name)));
        }
        return files;
    }

    private static List<byte[]> models() throws IOException {
        List<byte[]> models = new ArrayList<>(
                texts(
                        "{'quantization_config':{'quant_method':'fp8','weight_block_size':[2,4]}}\nl.weight F8_E4M3 3 8\nl.weight_scale_inv F32 2 2\nl.k_scale F32",
                        "{'quantization_config':{'quant_method':'gptq','bits':8,'group_size':-1,'dynamic':{'+:l.*':{'bits':4}}}}\nl.qweight I32 1 8\nl.qzeros I32 1 1\nl.scales F16 1 8"));
        try (Stream<Path> layouts = Files.list(FIXTURES.resolve("layouts"));
                Stream<Path> stored = Files.list(FIXTURES.resolve("stored-layout-1"))) {
            Stream.concat(
                            layouts,
                            stored.filter(file -> file.toString().endsWith(CheckpointFolder.SUFFIX)
                                    && !file.endsWith("model-values.safetensors")))
                    .sorted()
                    .forEach(model -> models.add(outline(model).getBytes(UTF_8)));
        }
        return models;
    }

    private static String outline(Path model) {
        try (Checkpoint checkpoint = Sources.open(model)) {
            Contents contents = checkpoint.contents();
            StringBuilder text = new StringBuilder(
                    contents.config.model().isMissingNode()
                            ? "{}"
                            : contents.config.model().toString());
            contents.metadata()
                    .forEach((key, value) ->
                            text.append('\n').append(key).append(": ").append(value));
            contents.tensors()
                    .forEach((name, tensor) -> text.append('\n')
                            .append(name)
                            .append(' ')
                            .append(tensor.slot()
                                    .toString()
                                    .replaceAll("\\W+", " ")
                                    .strip()));
            return text.toString();
        }
    }
}
