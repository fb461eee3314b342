package dev.fewbits.checkpoints.internal.layouts;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.PackedWords;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** GPTQ: codes packed along the input, zero points along the output, and in version 1 each zero point less one. */
final class GptqLayout extends LayerLayout {
    /** So many zero points average to within a few hundredths of the middle. */
    private static final int ZEROS_FOR_A_MEAN = 4096;

    private final boolean labelledV1;
    private final SkipList skipped;
    private final Map<ConfigPattern, JsonNode> overrides = new LinkedHashMap<>();
    private final Map<String, Defect> mislabelled = new HashMap<>();
    private final Set<String> symmetric = new HashSet<>();

    GptqLayout(Contents contents) {
        this(contents, contents.config.quantization());
    }

    GptqLayout(Contents contents, JsonNode settings) {
        super(contents, settings);
        skipped = new SkipList(settings, "modules_to_not_convert");
        ConfigFields.oneOf(settings, "pack_dtype", "int32", "torch.int32");
        labelledV1 = ConfigFields.oneOf(
                        settings, settings.has("checkpoint_format") ? "checkpoint_format" : "format", "gptq", "gptq_v2")
                .equals("gptq");
        ConfigFields.oneOf(settings, "is_marlin_format", "false");
        for (Map.Entry<String, JsonNode> rule : settings.path("dynamic").properties()) {
            if (rule.getKey().startsWith("-:")) {
                overrides.put(new ConfigPattern(rule.getKey().substring("-:".length())), MissingNode.getInstance());
            } else {
                overrides.put(new ConfigPattern(rule.getKey().replaceFirst("^\\+:", "")), rule.getValue());
            }
        }
    }

    @Override
    public String name() {
        return labelledV1 ? "gptq" : "gptq_v2";
    }

    /** The first of GPTQModel's "dynamic" rules that matches: settings of the layer's own, or a missing node to skip it. */
    private Optional<JsonNode> ruleFor(String module) {
        return overrides.entrySet().stream()
                .filter(rule -> rule.getKey().matches(module))
                .map(Map.Entry::getValue)
                .findFirst();
    }

    @Override
    public boolean skips(String module) {
        return ruleFor(module).filter(JsonNode::isMissingNode).isPresent() || skipped.listsWithParents(module);
    }

    @Override
    public Claim claim(String module) {
        List<String> chosen = settings.path("modules_in_block_to_quantize")
                .valueStream()
                .flatMap(group -> group.isArray() ? group.valueStream() : Stream.of(group))
                .map(JsonNode::asText)
                .toList();
        boolean isChosen = chosen.isEmpty() || chosen.stream().anyMatch(module::endsWith);
        return isChosen && !skips(module) && !skipped.mayList(module) ? Claim.MOST_PROJECTIONS : Claim.NONE;
    }

    @Override
    Weight read(Layer layer) {
        return read(
                layer,
                ConfigFields.overridden(
                        settings, ruleFor(layer.module()).orElse(settings), "bits", "group_size", "sym", "desc_act"));
    }

    Weight read(Layer layer, JsonNode own) {
        ConfigFields.oneOf(own, "bits", "4", "2", "3", "8");
        int bits = ConfigFields.number(own, "bits");
        int group = ConfigFields.number(own, "group_size");
        StoredTensor words = layer.takeMatrix("qweight", DType.I32);
        StoredTensor multipliers = layer.takeMatrix("scales");
        StoredTensor zeroWords = layer.takeMatrix("qzeros", DType.I32);
        StoredTensor index = layer.has("g_idx") || (own.path("desc_act").asBoolean() && group != -1)
                ? layer.take("g_idx", DType.I32, DType.I64)
                : null;
        long out = words.shape()[1];
        long in = index != null ? Shapes.size(index.shape()) : words.shape()[0] * Integer.SIZE / bits;
        long[] shape = {out, in};
        Scheme scheme =
                scheme(IntFormat.unsigned(bits), (group == -1 ? "row" : "group=" + group) + "/asym", multipliers);
        long groups = scheme.grid(shape).gridColumns();
        String cause = scheme + " on " + Arrays.toString(shape);
        Layer.requireShape(words, cause, PackedWords.count(in, bits), out);
        Layer.requireShape(multipliers, cause, groups, out);
        Layer.requireShape(zeroWords, cause, groups, PackedWords.count(out, bits));
        Zeros zeros = new Zeros(zeroWords, groups, out, bits);
        boolean v1 = isV1(layer, zeros, own);
        return layer.finish(shape, scheme, memory -> {
            Scales scales = Scales.of(multipliers.tensor().transpose())
                    .withZeroPoints(PackedWords.gather(
                            Formats.UINT8, out, groups, memory, (row, column) -> zeros.at(column, row, v1)));
            MemorySegment rows = PackedWords.transpose(words.data(), words.shape()[0], out, memory);
            return QuantizedTensor.of(
                    scheme,
                    PackedWords.rows(scheme.format(), rows, shape, memory),
                    PackedWords.withGroupIndex(scales, index, scheme));
        });
    }

    /** Symmetric zero points are the middle code by definition, so there the data outranks the label. */
    private boolean isV1(Layer layer, Zeros zeros, JsonNode own) {
        String name = layer.name();
        if (own.path("sym").asBoolean(false)) {
            symmetric.add(name);
        }
        if (!own.path("sym").asBoolean(true) || !zeros.areAllMiddle(!labelledV1)) {
            return labelledV1;
        }
        String message = "the config says " + name() + (labelledV1 ? " (v1)" : "")
                + ", but its symmetric zero points are stored as " + zeros.at(0, 0, false) + ", as in "
                + (labelledV1 ? "v2" : "v1");
        if (mislabelled.isEmpty()) {
            contents.notes()
                    .add("'" + name + "': " + message
                            + ". Layers like this one are read as what they are, not by the label");
        }
        mislabelled.put(
                name,
                Defect.error(
                                "gptq-label",
                                name,
                                message + ": a loader that trusts the label shifts every weight by one step",
                                "set checkpoint_format to " + (labelledV1 ? "gptq_v2" : "gptq"))
                        .at(0));
        return !labelledV1;
    }

    @Override
    public Optional<Defect> check(String name, QuantizedTensor tensor) {
        Tensor zeros = tensor.scales().zeroPoints().orElseThrow();
        if (mislabelled.containsKey(name) || zeros.size() == 0) {
            return Optional.ofNullable(mislabelled.get(name));
        }
        int middle = 1 << (tensor.scheme().format().bits() - 1);
        if (symmetric.contains(name)) {
            return LongStream.range(0, zeros.size())
                    .filter(i -> zeros.code(i) != middle)
                    .boxed()
                    .findFirst()
                    .map(i -> Defect.error(
                                    "gptq-zero-points",
                                    name,
                                    "the config says sym, but the zero point at "
                                            + Shapes.describeIndex(zeros.shape(), i) + " is " + zeros.code(i)
                                            + " and not " + middle + ": symmetric kernels ignore it",
                                    "set sym to false, or quantize again")
                            .at(i));
        }
        double shift =
                LongStream.range(0, zeros.size()).map(zeros::code).average().orElseThrow() - (middle - 0.5);
        if (zeros.size() >= ZEROS_FOR_A_MEAN && Math.abs(shift - (labelledV1 ? 1 : -1)) < 0.25) {
            return Optional.of(Defect.warning(
                    "gptq-label",
                    name,
                    "read as " + name()
                            + ", its zero points average one step off the middle, as they would under a wrong v1/v2 label",
                    "compare with the original under both values of checkpoint_format"));
        }
        long firstZero = LongStream.range(0, zeros.size())
                .filter(i -> zeros.code(i) == 0)
                .findFirst()
                .orElse(-1);
        return !labelledV1 || firstZero < 0
                ? Optional.empty()
                : Optional.of(Defect.warning(
                                "gptq-zero-wrap",
                                name,
                                "the zero point at " + Shapes.describeIndex(zeros.shape(), firstZero)
                                        + " is 0, which v1 stores as -1, and loaders disagree on how to read that",
                                "save the model as gptq_v2")
                        .at(firstZero));
    }

    private record Zeros(StoredTensor words, long groups, long out, int bits) {
        /** As GPTQModel does, v1's ones are added to the whole word, which returns what a zero point of 0 borrowed. */
        int at(long group, long row, boolean v1) {
            long first = group * PackedWords.count(out, bits);
            int mask = (1 << bits) - 1;
            if (!v1 || Integer.SIZE % bits != 0) {
                return (PackedWords.field(words.data(), first, 1, row, bits) + (v1 ? 1 : 0)) & mask;
            }
            int word = PackedWords.word(words.data(), first + row * bits / Integer.SIZE)
                    + Integer.divideUnsigned(-1, mask);
            return (word >>> (int) (row * bits % Integer.SIZE)) & mask;
        }

        boolean areAllMiddle(boolean v1) {
            return groups * out > 0
                    && LongStream.range(0, groups * out).allMatch(i -> at(i / out, i % out, v1) == 1 << (bits - 1));
        }
    }
}
