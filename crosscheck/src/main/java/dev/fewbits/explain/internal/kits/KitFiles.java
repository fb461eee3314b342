package dev.fewbits.explain.internal.kits;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.fewbits.checkpoints.CheckpointWriter;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.gemm.Operand;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;

/** Writes the tensors of one case of a kit: together as safetensors, and each as a raw file that the manifest describes. */
public final class KitFiles {
    private static final int CHUNK = 1 << 20;
    private static final int PADDED_TO = 256;

    private final Path folder;
    private final String name;
    private final ObjectNode entries;
    private final CheckpointWriter writer = new CheckpointWriter();

    public KitFiles(Path folder, String name, ObjectNode entries) {
        this.folder = folder;
        this.name = name;
        this.entries = entries;
    }

    public static Path safetensors(Path folder, String name) {
        return folder.resolve(name + ".safetensors");
    }

    /** A quantized tensor's parts, by what the stored layout adds to its name. */
    public static Map<String, Tensor> parts(QuantizedTensor tensor) {
        Map<String, Tensor> parts = new LinkedHashMap<>();
        parts.put("", tensor.codes());
        parts.put("_scale", tensor.scales().multipliers());
        tensor.scales().zeroPoints().ifPresent(zeros -> parts.put("_zero_point", zeros));
        tensor.scales().tensorScale().ifPresent(outer -> parts.put("_tensor_scale", Tensor.of(new float[] {outer})));
        return parts;
    }

    public void add(String part, Operand operand) throws IOException {
        if (operand.quantized().isPresent()) {
            add(part, operand.quantized().get());
        } else {
            add(part, operand.elements());
        }
    }

    public void add(String part, QuantizedTensor tensor) throws IOException {
        writer.add(part, tensor);
        for (Map.Entry<String, Tensor> each : parts(tensor).entrySet()) {
            raw(part + each.getKey(), each.getValue());
        }
    }

    public void add(String part, Tensor tensor) throws IOException {
        writer.add(part, tensor);
        raw(part, tensor);
    }

    /** A raw copy whose rows are padded with NaN, where the format has one, to show a load that is not masked. */
    public void addPadded(String part, Tensor tensor) throws IOException {
        if (!(tensor.format() instanceof FloatFormat format) || !format.hasNaN() || format.bits() % Byte.SIZE != 0) {
            return;
        }
        long stride = Math.ceilDiv(tensor.columns() + 1, PADDED_TO) * PADDED_TO;
        Tensor padded = Tensor.allocate(format, Tensor.HEAP, tensor.rows(), stride);
        long nan = format.encode(Double.NaN);
        for (long row = 0; row < tensor.rows(); row++) {
            for (long column = 0; column < stride; column++) {
                Packing.write(padded, row, column, column < tensor.columns() ? Packing.read(tensor, row, column) : nan);
            }
        }
        ObjectNode entry = raw(part + "_padded", padded);
        entry.putArray("shape").add(tensor.rows()).add(tensor.columns());
        entry.putArray("strides").add(stride).add(1);
    }

    private ObjectNode raw(String part, Tensor tensor) throws IOException {
        String file = name + "." + part + ".bin";
        MemorySegment data = tensor.data();
        try (OutputStream out = Files.newOutputStream(folder.resolve(file))) {
            for (long done = 0; done < data.byteSize(); done += CHUNK) {
                out.write(data.asSlice(done, Math.min(CHUNK, data.byteSize() - done))
                        .toArray(ValueLayout.JAVA_BYTE));
            }
        }
        ObjectNode entry = entries.putObject(part)
                .put("file", file)
                .put("format", tensor.format().name());
        Arrays.stream(tensor.shape()).forEach(entry.putArray("shape")::add);
        return entry.put("bytes", data.byteSize());
    }

    public void finish() {
        writer.write(safetensors(folder, name));
    }
}
