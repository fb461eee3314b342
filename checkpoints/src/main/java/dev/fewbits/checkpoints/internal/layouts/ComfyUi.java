package dev.fewbits.checkpoints.internal.layouts;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.ModelConfig;
import dev.fewbits.checkpoints.internal.containers.Names;
import dev.fewbits.checkpoints.internal.containers.PackedWords;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * ComfyUI's single files. Each quantized layer is named in the header's metadata or has a {@code comfy_quant} tensor of
 * JSON; older files have one tensor {@code scaled_fp8}. Block scales lie in tiles, as NVIDIA's kernels want them.
 */
final class ComfyUi extends LayerLayout {
    private static final String METADATA = "_quantization_metadata";
    private static final String LAYER_MARK = "comfy_quant";
    private static final String FILE_MARK = "scaled_fp8";
    private static final Set<String> HARMLESS =
            Set.of("format", "full_precision_matrix_mult", "orig_dtype", "group_size", "orig_shape");
    private static final int TILE_ROWS = 128;
    private static final int TILE_COLUMNS = 4;

    private final JsonNode listed;

    ComfyUi(Contents contents) {
        super(contents, MissingNode.getInstance());
        if (!contents.config.quantization().isEmpty()) {
            throw new NotReadException(
                    "it has ComfyUI's marks and also a quantization config, and the two order their codes differently");
        }
        String text = contents.metadata().getOrDefault(METADATA, "{\"layers\":{}}");
        JsonNode header = ModelConfig.parse(
                MemorySegment.ofArray(text.getBytes(UTF_8)), "the " + METADATA + " of " + contents.label());
        ConfigFields.oneOf(header, "format_version", "1");
        listed = header.path("layers");
        if (!listed.isObject()) {
            throw new NotReadException("its header's " + METADATA + " lists no layers");
        }
    }

    static boolean isIn(Contents contents) {
        return contents.metadata().containsKey(METADATA)
                || contents.tensors().keySet().stream().anyMatch(ComfyUi::isMark);
    }

    private static boolean isMark(String tensor) {
        return tensor.endsWith("." + LAYER_MARK)
                || (tensor.endsWith(FILE_MARK) && Names.partOf(tensor).equals(FILE_MARK));
    }

    @Override
    public String name() {
        return "comfyui";
    }

    @Override
    public boolean isMarker(String tensor) {
        return isMark(tensor);
    }

    @Override
    public boolean readsMetadata(String key) {
        return key.equals(METADATA);
    }

    /** FP8 layers that are not marked have no scale. */
    @Override
    boolean marksLayer(StoredTensor tensor) {
        String name = tensor.name();
        return name.endsWith(".weight")
                ? !settingsOf(name.substring(0, name.lastIndexOf('.'))).isMissingNode()
                : super.marksLayer(tensor);
    }

    /** The header may name layers without the prefix that they have in a file of several models. */
    private JsonNode settingsOf(String module) {
        for (String name = module; ; name = name.substring(name.indexOf('.') + 1)) {
            if (listed.has(name)) {
                return listed.get(name);
            }
            if (!name.contains(".")) {
                return contents.find(module + "." + LAYER_MARK)
                        .map(mark -> ModelConfig.parse(mark.data(), mark.toString()))
                        .orElse(MissingNode.getInstance());
            }
        }
    }

    @Override
    Weight read(Layer layer) {
        JsonNode stated = settingsOf(layer.module());
        JsonNode own =
                stated.isTextual() ? JsonNodeFactory.instance.objectNode().set("format", stated) : stated;
        if (!own.hasNonNull("format") && !layer.has("scale_weight")) {
            throw new NotReadException("none of ComfyUI's marks states its format");
        }
        for (Map.Entry<String, JsonNode> setting : own.properties()) {
            if (!HARMLESS.contains(setting.getKey()) && ConfigFields.isSet(setting.getValue())) {
                throw new NotReadException(
                        "its ComfyUI settings have '" + setting.getKey() + "', which may change what the codes mean");
            }
        }
        String format = ConfigFields.oneOf(own, "format", "float8_e4m3fn", "float8_e5m2", "nvfp4", "mxfp8");
        Weight weight = format.startsWith("float8") ? readFp8(layer, format) : readTiled(layer, scheme(format));
        JsonNode unpadded = own.path("orig_shape");
        if (unpadded.isArray()
                && !Arrays.equals(
                        unpadded.valueStream().mapToLong(JsonNode::asLong).toArray(), weight.shape())) {
            throw new NotReadException("it is padded from the orig_shape " + unpadded);
        }
        return weight;
    }

    private Weight readFp8(Layer layer, String format) {
        Tensor codes = layer.hasType("weight", DType.U8)
                ? layer.take("weight").as(Format.parse(format))
                : layer.take("weight", Layer.FP8).tensor();
        StoredTensor scale = layer.take(layer.firstOf(List.of("weight_scale", "scale_weight")));
        return scaled(
                layer,
                codes,
                evidentBlocks(codes.shape(), scale)
                        .orElseThrow(() -> new NotReadException(
                                "'" + scale.name() + "' is " + scale.slot() + ", and no mark states a block size")),
                scale);
    }

    private static Weight readTiled(Layer layer, Scheme scheme) {
        boolean isFp4 = scheme.format().equals(Formats.E2M1);
        Format scaleFormat = scheme.scaleRule().scaleFormat();
        StoredTensor codes = isFp4
                ? layer.takeMatrix("weight", DType.U8)
                : layer.takeMatrix("weight", DType.F8_E4M3, DType.F8_E4M3FNUZ);
        StoredTensor tiles = layer.take("weight_scale", DType.of(scaleFormat).orElseThrow(), DType.U8);
        Scheme stored =
                isFp4 || codes.dtype() == DType.F8_E4M3 ? scheme : Scheme.parse("e4m3fnuz/group=32/scale=floor");
        long[] shape = codes.as(stored.format()).shape();
        long columns = scheme.grid(shape).gridColumns();
        long across = Math.ceilDiv(columns, TILE_COLUMNS);
        long[] padded = {Math.ceilDiv(shape[0], TILE_ROWS) * TILE_ROWS, across * TILE_COLUMNS};
        if (Shapes.size(tiles.shape()) != Shapes.size(padded)) {
            Layer.requireShape(tiles, scheme + " in tiles on " + Arrays.toString(shape), padded);
        }
        float outer = isFp4 ? layer.takeNumber("weight_scale_2") : 1;
        return layer.finish(shape, stored, memory -> {
            Scales scales = Scales.of(PackedWords.gather(
                    scaleFormat,
                    shape[0],
                    columns,
                    memory,
                    (row, column) ->
                            Byte.toUnsignedInt(tiles.data().get(JAVA_BYTE, offsetInTiles(row, column, across)))));
            return isFp4
                    ? QuantizedTensor.of(
                            stored, withNibblesSwapped(codes.data(), shape, memory), scales.withTensorScale(outer))
                    : QuantizedTensor.of(stored, codes.tensor(), scales);
        });
    }

    private static long offsetInTiles(long row, long column, long tilesAcross) {
        long tile = row / TILE_ROWS * tilesAcross + column / TILE_COLUMNS;
        return tile * TILE_ROWS * TILE_COLUMNS
                + row % 32 * 16
                + row % TILE_ROWS / 32 * TILE_COLUMNS
                + column % TILE_COLUMNS;
    }

    /** ComfyUI puts the even element in the high nibble. */
    private static Tensor withNibblesSwapped(MemorySegment bytes, long[] shape, SegmentAllocator memory) {
        Tensor codes = Tensor.allocate(Formats.E2M1, memory, shape);
        MemorySegment swapped = codes.data();
        for (long i = 0; i < bytes.byteSize(); i++) {
            int pair = Byte.toUnsignedInt(bytes.get(JAVA_BYTE, i));
            swapped.set(JAVA_BYTE, i, (byte) (pair << 4 | pair >>> 4));
        }
        return codes;
    }

    @Override
    public Claim claim(String module) {
        return settingsOf(module).isMissingNode() ? Claim.NONE : Claim.BY_NAME;
    }
}
