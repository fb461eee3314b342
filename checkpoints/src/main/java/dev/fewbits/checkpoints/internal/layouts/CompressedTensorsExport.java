package dev.fewbits.checkpoints.internal.layouts;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.Slot;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Writes FP8, integers, MXFP8, MXFP4 and NVFP4 as compressed-tensors stores them. */
public final class CompressedTensorsExport implements ExportFormat {
    private enum Kind {
        FLOAT("float-quantized"),
        INT("int-quantized"),
        PACK("pack-quantized"),
        MXFP8("mxfp8-quantized"),
        MXFP4("mxfp4-pack-quantized"),
        NVFP4("nvfp4-pack-quantized");

        final String label;

        Kind(String label) {
            this.label = label;
        }
    }

    private final Scheme scheme;
    private final Kind kind;
    private final boolean dynamicActivations;

    public CompressedTensorsExport(Scheme asked, boolean dynamicActivations) {
        this.dynamicActivations = dynamicActivations;
        kind = kindOf(asked, dynamicActivations)
                .orElseThrow(
                        () -> new BadInputException(
                                "the compressed-tensors layout cannot hold " + asked
                                        + (dynamicActivations
                                                ? " with dynamic activations: use e4m3fn by tensor, row or block, or int8 by tensor or row"
                                                : ": use e4m3fn, int8 or int4 by tensor, row or group (e4m3fn also by block), mxfp8, mxfp4 or nvfp4")));
        scheme = kind == Kind.NVFP4 ? asked.with("tensor-scale=divide") : asked;
    }

    private static Optional<Kind> kindOf(Scheme scheme, boolean dynamicActivations) {
        ScaleRule rule = scheme.scaleRule();
        Format format = scheme.format();
        String granularity = scheme.granularity().toString().replaceFirst("(?<=^group)=\\d+$|(?<=^block)=.*", "");
        if (rule.scaleFormat().bits() == Byte.SIZE) {
            boolean mx = rule.scaleFormat().equals(Formats.E8M0)
                    && scheme.granularity().equals(Granularity.group(32));
            boolean nv = rule.isTwoLevel() && scheme.granularity().equals(Granularity.group(16));
            return Optional.ofNullable(
                    dynamicActivations
                            ? null
                            : format.equals(Formats.E2M1)
                                    ? (mx ? Kind.MXFP4 : nv ? Kind.NVFP4 : null)
                                    : format.equals(Formats.E4M3FN) && mx ? Kind.MXFP8 : null);
        }
        boolean whole = Set.of("tensor", "row", "token").contains(granularity);
        boolean grouped = granularity.equals("group") && !dynamicActivations;
        if (format.equals(Formats.E4M3FN)) {
            return whole || grouped || granularity.equals("block") ? Optional.of(Kind.FLOAT) : Optional.empty();
        }
        if (dynamicActivations) {
            return format.equals(Formats.INT8) && whole && rule.zeroPoint() == ScaleRule.ZeroPoint.NONE
                    ? Optional.of(Kind.INT)
                    : Optional.empty();
        }
        boolean packs = List.of(
                        Formats.INT4, Formats.INT8, Formats.UINT4, Formats.UINT8, Formats.UINT4B8, Formats.UINT8B128)
                .contains(format);
        return packs && (whole || grouped) && rule.zeroPoint() != ScaleRule.ZeroPoint.FLOAT
                ? Optional.of(Kind.PACK)
                : Optional.empty();
    }

    @Override
    public Scheme scheme() {
        return scheme;
    }

    private String strategy() {
        String text = scheme.granularity().toString();
        return kind == Kind.NVFP4
                ? "tensor_group"
                : text.equals("row") || text.equals("token") ? "channel" : text.replaceFirst("=.*", "");
    }

    private boolean isPerTensor() {
        return scheme.granularity().equals(Granularity.TENSOR);
    }

    @Override
    public Optional<String> objection(long[] shape) {
        long group = scheme.granularity().blockColumns();
        return strategy().endsWith("group") && shape[1] % group != 0
                ? Optional.of("compressed-tensors needs whole groups, and " + group + " does not divide " + shape[1]
                        + " inputs")
                : Optional.empty();
    }

    @Override
    public List<Slot> slots(String prefix, long[] shape) {
        int bits = scheme.format().bits();
        long[] grid = isPerTensor() ? new long[] {1} : scheme.grid(shape).shape();
        Format scales = scheme.scaleRule().scaleFormat();
        List<Slot> slots = new ArrayList<>();
        slots.add(
                kind == Kind.PACK
                        ? Slot.of(prefix + "weight_packed", Formats.INT32, shape[0], PackedWords.count(shape[1], bits))
                        : Slot.of(prefix + (bits < Byte.SIZE ? "weight_packed" : "weight"), scheme.format(), shape));
        slots.add(Slot.of(prefix + "weight_scale", scales.equals(Formats.E8M0) ? Formats.UINT8 : scales, grid));
        if (kind == Kind.NVFP4) {
            slots.add(Slot.of(prefix + "weight_global_scale", Formats.F32, 1));
        }
        if (kind == Kind.PACK) {
            slots.add(new Slot(prefix + "weight_shape", DType.I64, new long[] {2}));
        }
        if (scheme.zeroPointFormat().isPresent()) {
            slots.add(
                    isPerTensor()
                            ? Slot.of(prefix + "weight_zero_point", Formats.INT8, 1)
                            : Slot.of(
                                    prefix + "weight_zero_point",
                                    Formats.INT32,
                                    PackedWords.count(grid[0], bits),
                                    grid[1]));
        }
        return slots;
    }

    @Override
    public List<Tensor> parts(QuantizedTensor weight, SegmentAllocator memory) {
        Scales scales = weight.scales();
        List<Tensor> parts = new ArrayList<>(List.of(
                kind == Kind.PACK ? offsetWords(weight.codes(), memory) : weight.codes(), scales.multipliers()));
        scales.tensorScale().ifPresent(divisor -> parts.add(Tensor.of(new float[] {divisor})));
        if (kind == Kind.PACK) {
            parts.add(Tensor.of(Formats.UINT8, MemorySegment.ofArray(weight.shape()), 2 * Long.BYTES));
        }
        scales.zeroPoints().ifPresent(zeros -> parts.add(zeroPoints(zeros, memory)));
        return parts;
    }

    /** Codes count from the lowest value, which for two's complement means flipping the top bit. */
    private static Tensor offsetWords(Tensor codes, SegmentAllocator memory) {
        Tensor words = PackedWords.words(codes, memory);
        if (codes.format() instanceof IntFormat integers && integers.isSigned()) {
            int topBits = integers.bits() == Byte.SIZE ? 0x80808080 : 0x88888888;
            int lastBits = topBits & (-1 >>> (words.columns() * Integer.SIZE - codes.columns() * integers.bits()));
            MemorySegment data = words.data();
            for (long row = 0, at = 0; row < words.rows(); row++) {
                for (long left = words.columns(); left > 0; left--, at++) {
                    data.setAtIndex(
                            JAVA_INT_UNALIGNED, at, PackedWords.word(data, at) ^ (left == 1 ? lastBits : topBits));
                }
            }
        }
        return words;
    }

    private Tensor zeroPoints(Tensor zeros, SegmentAllocator memory) {
        int bits = scheme.format().bits();
        int lowest = (int) scheme.format().min();
        if (isPerTensor()) {
            return Tensor.ofCodes(Formats.INT8, new int[] {(int) zeros.get(0) - lowest - (1 << (bits - 1))}, 1);
        }
        Tensor byColumn = PackedWords.gather(
                IntFormat.unsigned(bits),
                /* rows= */ zeros.columns(),
                /* columns= */ zeros.rows(),
                memory,
                (column, row) -> (int) zeros.get(row * zeros.columns() + column) - lowest);
        return PackedWords.words(byColumn, memory).transpose();
    }

    @Override
    public JsonNode settings(List<String> embeddings, List<String> ignored) {
        ObjectNode settings = JsonNodeFactory.instance
                .objectNode()
                .put("quant_method", "compressed-tensors")
                .put("format", kind.label)
                .put("quantization_status", "compressed");
        ObjectNode group =
                settings.putObject("config_groups").putObject("group_0").put("format", kind.label);
        embeddings.forEach(group.putArray("targets").add("Linear")::add);
        ObjectNode weights = arguments(group.putObject("weights"), strategy(), false)
                .put("symmetric", scheme.zeroPointFormat().isEmpty());
        Granularity blocks = scheme.granularity();
        boolean byBlock = strategy().equals("block");
        if (byBlock) {
            weights.putArray("block_structure").add((int) blocks.blockRows()).add((int) blocks.blockColumns());
        } else if (strategy().endsWith("group")) {
            weights.put("group_size", (int) blocks.blockColumns());
        }
        if (scheme.scaleRule().scaleFormat().bits() == Byte.SIZE) {
            weights.put("scale_dtype", kind == Kind.NVFP4 ? "torch.float8_e4m3fn" : "torch.uint8");
        }
        if (!dynamicActivations) {
            group.putNull("input_activations");
        } else if (byBlock) {
            arguments(group.putObject("input_activations"), "group", true)
                    .put("group_size", (int) blocks.blockColumns());
        } else {
            arguments(group.putObject("input_activations"), "token", true);
        }
        ignored.forEach(settings.putArray("ignore")::add);
        return settings;
    }

    private ObjectNode arguments(ObjectNode into, String strategy, boolean dynamic) {
        return into.put("num_bits", scheme.format().bits())
                .put("type", scheme.format() instanceof IntFormat ? "int" : "float")
                .put("symmetric", true)
                .put("strategy", strategy)
                .put("dynamic", dynamic);
    }
}
