package dev.fewbits.checkpoints.internal.writers;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.Names;
import dev.fewbits.checkpoints.internal.containers.PackedWords;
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

/** How compressed-tensors stores and declares the layers of one scheme. */
final class CompressedTensorsFormat {
    enum Kind {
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
    private final InputScaling inputs;
    private final ObjectNode declaration;

    CompressedTensorsFormat(Scheme asked, InputScaling inputs) {
        this.inputs = inputs;
        kind = kindOf(asked, inputs)
                .orElseThrow(() -> new BadInputException("the compressed-tensors layout cannot hold " + asked
                        + switch (inputs) {
                            case PLAIN ->
                                ": use e4m3fn or int2 to int8 by tensor, row or group (e4m3fn also by block), mxfp8, mxfp4 or nvfp4";
                            case DYNAMIC ->
                                " with dynamic activations: use e4m3fn by tensor, row or block, or int8 by tensor or row";
                            case STATIC -> " with static activations: use e4m3fn or int8 by tensor or row, or nvfp4";
                        }));
        scheme = kind == Kind.NVFP4 ? asked.with("tensor-scale=divide") : asked;
        declaration = declare();
    }

    private static Optional<Kind> kindOf(Scheme scheme, InputScaling inputs) {
        ScaleRule rule = scheme.scaleRule();
        Format format = scheme.format();
        String granularity = scheme.granularity().toString().replaceFirst("(?<=^group)=\\d+$|(?<=^block)=.*", "");
        if (rule.scaleFormat().bits() == Byte.SIZE) {
            boolean mx = rule.scaleFormat().equals(Formats.E8M0)
                    && scheme.granularity().equals(Granularity.group(32));
            boolean nv = rule.isTwoLevel() && scheme.granularity().equals(Granularity.group(16));
            Kind found = format.equals(Formats.E2M1)
                    ? (mx ? Kind.MXFP4 : nv ? Kind.NVFP4 : null)
                    : format.equals(Formats.E4M3FN) && mx ? Kind.MXFP8 : null;
            return Optional.ofNullable(found)
                    .filter(_ -> inputs == InputScaling.PLAIN || (inputs == InputScaling.STATIC && nv));
        }
        boolean whole = Set.of("tensor", "row", "token").contains(granularity);
        boolean grouped = granularity.equals("group") && inputs == InputScaling.PLAIN;
        if (format.equals(Formats.E4M3FN)) {
            return whole || grouped || (granularity.equals("block") && inputs != InputScaling.STATIC)
                    ? Optional.of(Kind.FLOAT)
                    : Optional.empty();
        }
        if (inputs != InputScaling.PLAIN) {
            return format.equals(Formats.INT8) && whole && rule.zeroPoint() == ScaleRule.ZeroPoint.NONE
                    ? Optional.of(Kind.INT)
                    : Optional.empty();
        }
        boolean packs = format instanceof IntFormat integers
                && integers.fractionBits() == 0
                && format.bits() >= 2
                && format.bits() <= Byte.SIZE
                && (rule.zeroPoint() == ScaleRule.ZeroPoint.INT || format.min() == -(1 << (format.bits() - 1)));
        return packs && (whole || grouped) && rule.zeroPoint() != ScaleRule.ZeroPoint.FLOAT
                ? Optional.of(Kind.PACK)
                : Optional.empty();
    }

    Scheme scheme() {
        return scheme;
    }

    Kind kind() {
        return kind;
    }

    /** Whether the codes are in {@code weight_packed}, so that the layer has no {@code weight}. */
    boolean isPacked() {
        return kind == Kind.PACK || scheme.format().bits() < Byte.SIZE;
    }

    boolean hasOneScalePerRowAtMost() {
        return scheme.granularity().blockColumns() == Granularity.WHOLE_AXIS;
    }

    /** What the config asks loaders to quantize the activations to. */
    Optional<String> activations() {
        String blocks = strategy().equals("block")
                ? " in groups of " + scheme.granularity().blockColumns()
                : " by token";
        return switch (inputs) {
            case PLAIN -> Optional.empty();
            case DYNAMIC -> Optional.of(scheme.format() + blocks);
            case STATIC -> Optional.of((kind == Kind.NVFP4 ? "NVFP4" : scheme.format()) + " under their stored scale");
        };
    }

    boolean hasStaticInputs() {
        return inputs == InputScaling.STATIC;
    }

    /** The static scale of a weight's inputs. NVFP4's divides, as its weights' does. */
    Optional<RangeScale> inputScale(String weight) {
        double max = scheme.format().max();
        return Optional.of(
                        kind == Kind.NVFP4
                                ? new RangeScale(
                                        Names.prefixOf(weight) + "input_global_scale",
                                        weight,
                                        largest -> max * Formats.E4M3FN.max() / largest)
                                : new RangeScale(
                                        Names.prefixOf(weight) + "input_scale", weight, largest -> largest / max))
                .filter(_ -> hasStaticInputs());
    }

    /** A config group without its targets. Schemes that differ only in how they find their scales have equal ones. */
    ObjectNode declaration() {
        return declaration;
    }

    String strategy() {
        String text = scheme.granularity().toString();
        return kind == Kind.NVFP4
                ? "tensor_group"
                : text.equals("row") || text.equals("token") ? "channel" : text.replaceFirst("=.*", "");
    }

    private boolean isPerTensor() {
        return scheme.granularity().equals(Granularity.TENSOR);
    }

    Optional<String> objection(long[] shape) {
        long group = scheme.granularity().blockColumns();
        int bits = scheme.format().bits();
        // Otherwise a reader could not tell this packing from that of older releases.
        if (Integer.SIZE % bits != 0 && shape[1] % Integer.SIZE != 0) {
            return Optional.of("compressed-tensors packs " + bits + " bits in runs of 32, which does not divide "
                    + shape[1] + " inputs");
        }
        return strategy().endsWith("group") && shape[1] % group != 0
                ? Optional.of("compressed-tensors needs whole groups, and " + group + " does not divide " + shape[1]
                        + " inputs")
                : Optional.empty();
    }

    List<Slot> slots(String prefix, long[] shape) {
        int bits = scheme.format().bits();
        long[] grid = isPerTensor() ? new long[] {1} : scheme.grid(shape).shape();
        Format scales = scheme.scaleRule().scaleFormat();
        List<Slot> slots = new ArrayList<>();
        slots.add(
                kind == Kind.PACK
                        ? Slot.of(prefix + "weight_packed", Formats.INT32, shape[0], PackedWords.count(shape[1], bits))
                        : Slot.of(prefix + (isPacked() ? "weight_packed" : "weight"), scheme.format(), shape));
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

    List<Tensor> parts(QuantizedTensor weight, SegmentAllocator memory) {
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
            int[] topBits = new int[Math.toIntExact(words.columns())];
            for (long column = 1; column <= codes.columns(); column++) {
                long bit = column * integers.bits() - 1;
                topBits[(int) (bit / Integer.SIZE)] |= 1 << (int) (bit % Integer.SIZE);
            }
            MemorySegment data = words.data();
            for (long row = 0, at = 0; row < words.rows(); row++) {
                for (int flipped : topBits) {
                    data.setAtIndex(JAVA_INT_UNALIGNED, at, PackedWords.word(data, at) ^ flipped);
                    at++;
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

    private ObjectNode declare() {
        ObjectNode group = JsonNodeFactory.instance.objectNode().put("format", kind.label);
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
        if (inputs == InputScaling.PLAIN) {
            group.putNull("input_activations");
        } else if (kind == Kind.NVFP4) {
            group.set("input_activations", weights.deepCopy().put("dynamic", "local"));
        } else if (hasStaticInputs()) {
            arguments(group.putObject("input_activations"), "tensor", false);
        } else if (byBlock) {
            arguments(group.putObject("input_activations"), "group", true)
                    .put("group_size", (int) blocks.blockColumns());
        } else {
            arguments(group.putObject("input_activations"), "token", true);
        }
        return group;
    }

    private ObjectNode arguments(ObjectNode into, String strategy, boolean dynamic) {
        return into.put("num_bits", scheme.format().bits())
                .put("type", scheme.format() instanceof IntFormat ? "int" : "float")
                .put("symmetric", true)
                .put("strategy", strategy)
                .put("dynamic", dynamic);
    }
}
