package dev.fewbits.checkpoints;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.backend.Backends;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.internal.Shapes;
import dev.fewbits.internal.files.InputFiles;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.LongStream;

/** Files for tests. JSON may be written with single quotes. */
final class Samples {
    static final Path FILES = Path.of("src/test/resources/fixtures/files");
    static final Path LAYOUTS = Path.of("src/test/resources/fixtures/layouts");

    static final Path MODELS = Path.of("src/test/resources/fixtures/models");

    private Samples() {}

    static Tensor normal(long seed, long... shape) {
        Random random = new Random(seed);
        float[] values = new float[(int) Shapes.size(shape)];
        for (int i = 0; i < values.length; i++) {
            values[i] = (float) (random.nextGaussian() * (1 + seed % 5) * (1 + i % 7));
        }
        return Tensor.of(values, shape);
    }

    static Tensor floats(float... values) {
        return Tensor.of(values);
    }

    static Tensor row(Format format, int... codes) {
        return Tensor.ofCodes(format, codes, 1, codes.length);
    }

    static Destination fresh(Path path) {
        return new Destination(path, false);
    }

    static Path safetensors(Path file, String header, int dataBytes) throws IOException {
        byte[] text = header.replace('\'', '"').getBytes(UTF_8);
        ByteBuffer bytes = ByteBuffer.allocate(8 + text.length + dataBytes).order(ByteOrder.LITTLE_ENDIAN);
        return Files.write(file, bytes.putLong(text.length).put(text).array());
    }

    /** A checkpoint folder with these quantization settings, or none if they are empty. */
    static Path folder(Path folder, String settings, Map<String, Tensor> tensors) throws IOException {
        CheckpointWriter writer = new CheckpointWriter();
        new TreeMap<>(tensors).forEach(writer::add);
        Files.deleteIfExists(folder.resolve("config.json"));
        writer.write(new Destination(folder, true));
        if (!settings.isEmpty()) {
            Files.writeString(
                    folder.resolve("config.json"), "{\"quantization_config\": {" + settings.replace('\'', '"') + "}}");
        }
        return folder;
    }

    /** A copy of a fixture, with one text in its config replaced. */
    static Path edited(String fixture, Path parent, String old, String replacement) throws IOException {
        Path copy = Files.createTempDirectory(parent, fixture);
        for (String name : InputFiles.list(LAYOUTS.resolve(fixture))) {
            Files.copy(LAYOUTS.resolve(fixture).resolve(name), copy.resolve(name));
        }
        String config = Files.readString(copy.resolve("config.json"));
        assertThat(config).contains(old.replace('\'', '"'));
        Files.writeString(
                copy.resolve("config.json"), config.replace(old.replace('\'', '"'), replacement.replace('\'', '"')));
        return copy;
    }

    static float[] values(String tensor) {
        try (OpenTensor open = Sources.openTensor(tensor)) {
            return open.entry().values(Backends.java(), Tensor.HEAP).toFloatArray();
        }
    }

    static long[] codes(String tensor, Format format) {
        try (OpenTensor open = Sources.openTensor(tensor)) {
            Tensor codes = open.entry().codes(format);
            return LongStream.range(0, codes.size()).map(codes::code).toArray();
        }
    }

    static List<String> names(Path source) {
        try (Checkpoint checkpoint = Sources.open(source)) {
            return checkpoint.entries().stream().map(Entry::name).toList();
        }
    }

    static void assertRefused(Path source, String... words) {
        assertThatThrownBy(() -> names(source))
                .isInstanceOf(BadInputException.class)
                .hasMessageContainingAll(words);
    }

    static List<Finding> audit(Audit audit, Path source) {
        try (Checkpoint checkpoint = Sources.open(source)) {
            return audit.run(checkpoint, Progress.NONE);
        }
    }
}
