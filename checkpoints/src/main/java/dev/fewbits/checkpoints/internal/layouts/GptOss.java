package dev.fewbits.checkpoints.internal.layouts;

import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The MXFP4 experts of gpt-oss: {@code NAME_blocks} of shape [..., out, in / 32, 16] and {@code NAME_scales}, or the same with a dot. */
final class GptOss implements Layout {
    private static final Pattern PART = Pattern.compile("(.+)([._])(blocks|scales)");
    private static final int BLOCK_BYTES = 16;

    private final Contents contents;
    private final SkipList skipped;

    GptOss(Contents contents) {
        this.contents = contents;
        skipped = new SkipList(contents.config.quantization(), "modules_to_not_convert");
    }

    /** The original release has no quantization settings, and needs none, since the block size is that of MX. */
    static boolean isIn(Contents contents) {
        return contents.tensors().values().stream()
                .anyMatch(tensor -> tensor.dtype() == DType.U8
                        && tensor.name().endsWith("blocks")
                        && PART.matcher(tensor.name()).matches()
                        && tensor.shape().length > 2
                        && Shapes.columns(tensor.shape()) == BLOCK_BYTES);
    }

    @Override
    public String name() {
        return "gpt-oss";
    }

    @Override
    public List<Weight> quantizedWeights() {
        Scheme scheme = Scheme.parse("mxfp4");
        Map<String, Weight> entries = new LinkedHashMap<>();
        for (StoredTensor tensor : contents.tensors().values()) {
            Matcher part = PART.matcher(tensor.name());
            if (part.matches() && !tensor.dtype().isWideFloat()) {
                String name = part.group(1).endsWith("weight") ? part.group(1) : part.group(1) + ".weight";
                entries.computeIfAbsent(name, _ -> read(name, part.group(1) + part.group(2), scheme));
            }
        }
        return List.copyOf(entries.values());
    }

    @Override
    public boolean skips(String module) {
        return skipped.listsWithParents(module);
    }

    @Override
    public Claim claim(String module) {
        return contents.config.quantization().isEmpty() || skipped.mayList(module) ? Claim.NONE : Claim.EXPERTS;
    }

    private StoredTensor require(String name) {
        return contents.find(name).orElseThrow(() -> DamagedException.missing(contents, name));
    }

    private Weight read(String name, String stem, Scheme scheme) {
        List<StoredTensor> parts = Stream.of("blocks", "scales")
                .flatMap(part -> contents.find(stem + part).stream())
                .toList();
        try {
            StoredTensor blocks = require(stem + "blocks");
            StoredTensor scales = require(stem + "scales");
            long[] stored = blocks.shape();
            if (blocks.dtype() != DType.U8
                    || stored.length < 2
                    || Shapes.columns(stored) != BLOCK_BYTES
                    || !Set.of(DType.U8, DType.F8_E8M0).contains(scales.dtype())) {
                throw new NotReadException("its blocks are " + blocks.slot() + " and its scales " + scales.slot()
                        + ", where gpt-oss has U8 for both, with 16 bytes to a block");
            }
            long[] shape = Arrays.copyOf(stored, stored.length - 1);
            shape[shape.length - 1] *= 2 * BLOCK_BYTES;
            Layer.requireGrid(scales, scheme, shape);
            return Weight.ofCodes(
                    name,
                    shape,
                    scheme,
                    parts,
                    _ -> QuantizedTensor.of(
                            scheme, Tensor.of(Formats.E2M1, blocks.data(), shape), Scales.of(scales.tensor())));
        } catch (BadInputException e) {
            return Weight.broken(name, parts, e);
        }
    }
}
