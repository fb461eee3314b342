package dev.fewbits.checkpoints;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.fewbits.checkpoints.internal.containers.CheckpointFolder;
import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.ModelConfig;
import dev.fewbits.checkpoints.internal.containers.SafetensorsWriter;
import dev.fewbits.checkpoints.internal.containers.Slot;
import dev.fewbits.chips.Architecture;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** Each parser, with the use that is then made of what it read. Only {@link BadInputException} may come out. */
enum FuzzedParser {
    SAFETENSORS,
    /** A safetensors header without its length, so that mutations may grow it; a zero byte ends it. */
    HEADER,
    NPY,
    NPZ,
    /** A line of config.json, then a line for each tensor ({@code NAME DTYPE LENGTH...}) or item of metadata ({@code KEY: VALUE}). */
    CONFIG,
    INDEX,
    /** What follows {@code ::}, then the text. */
    CSV,
    /** What follows {@code ::}. */
    RAW_DUMP,
    SCHEME,
    FORMAT;

    private static final int MOST_BYTES = 1 << 16;
    private static final Scheme PER_ROW = Scheme.parse("int4/row/asym");
    private static final Audit AUDIT =
            Audit.standard().withTensorParallel(2).withArchitecture(Architecture.of("gfx942"));

    /** Feeds one input, using an empty folder for files. */
    void feed(byte[] input, Path folder) throws IOException {
        String text = new String(input, UTF_8);
        switch (this) {
            case SAFETENSORS ->
                use(Files.write(folder.resolve("a.safetensors"), input).toString());
            case HEADER -> SAFETENSORS.feed(withLength(input), folder);
            case NPY -> use(Files.write(folder.resolve("a.npy"), input).toString());
            case NPZ -> use(Files.write(folder.resolve("a.npz"), input).toString());
            case CONFIG -> use(writeModel(text.lines().toList(), folder));
            case INDEX -> {
                writeModel(List.of("{}", "w F32 2"), folder);
                Files.write(folder.resolve("model" + CheckpointFolder.INDEX_SUFFIX), input);
                use(folder.toString());
            }
            case CSV -> {
                int end = indexOf(input, '\n');
                Path file = Files.write(
                        folder.resolve("a.csv"),
                        Arrays.copyOfRange(input, Math.min(end + 1, input.length), input.length));
                use(file + (end == 0 ? "" : "::" + new String(input, 0, end, UTF_8)));
            }
            case RAW_DUMP -> {
                // Stepping out of the description would name another file.
                String source = Files.write(folder.resolve("a.bin"), noise(96)) + "::" + text.replace("::", "");
                try (Checkpoint dump = Sources.open(source)) {
                    use(dump);
                }
            }
            case SCHEME -> useScheme(Scheme.parse(text));
            case FORMAT -> useFormat(Format.parse(text));
        }
    }

    private static void use(String source) {
        try (Checkpoint checkpoint = Sources.open(source)) {
            use(checkpoint);
        }
    }

    private static void use(Checkpoint checkpoint) {
        // Strides of 0 may make a large tensor of a small dump.
        if (checkpoint.entriesAsFound().stream()
                .anyMatch(entry -> !entry.isQuantized() && entry.size() > 8 * MOST_BYTES)) {
            return;
        }
        AUDIT.run(checkpoint, Progress.NONE);
        for (Entry entry : checkpoint.entries()) {
            Tensor values = entry.values();
            if (values.size() != entry.size()) {
                throw new AssertionError(entry + " has the values " + values);
            }
            if (!entry.isQuantized() && values.format() instanceof FloatFormat && values.rank() > 1) {
                PER_ROW.quantize(values.transpose()).dequantize();
            }
        }
        if (checkpoint.entries().stream()
                .anyMatch(entry -> entry.isQuantized() && entry.type().startsWith("e4m3fn/"))) {
            Fp8Converter.dryRun(checkpoint, Architecture.Fp8.FNUZ, Progress.NONE);
        }
    }

    private static void useScheme(Scheme scheme) {
        for (String text : List.of(scheme.toString(), scheme.definition())) {
            try {
                if (!Scheme.parse(text).equals(scheme)) {
                    throw new AssertionError(text + " reads back as another scheme");
                }
            } catch (BadInputException e) {
                throw new AssertionError(text + " does not read back", e);
            }
        }
        scheme.quantize(Tensor.of(new float[] {1, -2.5f, 0, 1e-3f, 300, 7}, 2, 3))
                .dequantize();
    }

    private static void useFormat(Format format) {
        if (!Format.parse(format.name()).equals(format) || format.round(format.max()) != format.max()) {
            throw new AssertionError(format + " does not read back, or cannot hold its largest value");
        }
    }

    private static String writeModel(List<String> lines, Path folder) throws IOException {
        Map<String, Slot> slots = new LinkedHashMap<>();
        Map<String, String> metadata = new LinkedHashMap<>();
        for (String line : lines.stream().skip(1).toList()) {
            int colon = line.indexOf(": ");
            if (colon > 0) {
                metadata.put(line.substring(0, colon), line.substring(colon + 2));
            } else if (line.matches("\\S+ \\w+( \\d{1,18}){0,8}")) {
                String[] words = line.split(" ", -1);
                long[] shape =
                        Arrays.stream(words).skip(2).mapToLong(Long::parseLong).toArray();
                slots.put(words[0], new Slot(words[0], DType.parse(words[1]), shape));
            }
        }
        slots.values().removeIf(slot -> slot.byteSize() > MOST_BYTES);
        try (SafetensorsWriter writer = new SafetensorsWriter(
                folder.resolve(CheckpointFolder.SINGLE_FILE), new ArrayList<>(slots.values()), metadata)) {
            for (Slot slot : slots.values()) {
                writer.append(slot.name(), MemorySegment.ofArray(content(slot)));
            }
            writer.finish();
        }
        Files.writeString(folder.resolve(ModelConfig.FILE), lines.isEmpty() ? "" : lines.getFirst());
        return folder.toString();
    }

    /** Shapes and group indices that fit the fixtures, since noise would end every reading there. */
    private static byte[] content(Slot slot) {
        int size = (int) slot.byteSize();
        if (slot.name().endsWith("weight_shape") && size == 2 * Long.BYTES) {
            return ByteBuffer.allocate(size)
                    .order(ByteOrder.LITTLE_ENDIAN)
                    .putLong(32)
                    .putLong(64)
                    .array();
        }
        return slot.name().matches(".*(g_idx|group_index)") ? new byte[size] : noise(size);
    }

    private static byte[] noise(int size) {
        byte[] bytes = new byte[size];
        new Random(size).nextBytes(bytes);
        return bytes;
    }

    private static byte[] withLength(byte[] input) {
        int end = indexOf(input, 0);
        int data = Math.min(end + 1, input.length);
        return ByteBuffer.allocate(Long.BYTES + end + input.length - data)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(end)
                .put(input, 0, end)
                .put(input, data, input.length - data)
                .array();
    }

    private static int indexOf(byte[] bytes, int wanted) {
        int at = 0;
        while (at < bytes.length && bytes[at] != wanted) {
            at++;
        }
        return at;
    }
}
