package dev.fewbits.checkpoints.internal.layouts;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.PackedWords;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;

/** AWQ's GEMM layout: 4-bit codes and zero points, both packed along the output in an interleaved order. */
final class Awq extends LayerLayout {
    private final SkipList skipped;

    Awq(Contents contents) {
        this(contents, contents.config.quantization());
    }

    Awq(Contents contents, JsonNode settings) {
        super(contents, settings);
        ConfigFields.oneOf(settings, "version", "gemm");
        ConfigFields.oneOf(settings, "format", "gemm");
        ConfigFields.oneOf(settings, "checkpoint_format", "gemm");
        skipped = new SkipList(settings, "modules_to_not_convert");
    }

    @Override
    public String name() {
        return "awq";
    }

    @Override
    Weight read(Layer layer) {
        return read(layer, settings);
    }

    Weight read(Layer layer, JsonNode own) {
        ConfigFields.oneOf(own, own.has("w_bit") ? "w_bit" : "bits", "4");
        int group = ConfigFields.number(own, "group_size", "q_group_size");
        // Quark alone states a pack_method, and without zero points its codes are signed.
        Nibbles order = Quark.nibbles(settings);
        Format format =
                settings.has("pack_method") && !settings.path("zero_point").asBoolean(true)
                        ? Formats.INT4
                        : Formats.UINT4;
        StoredTensor words = layer.takeMatrix("qweight", DType.I32);
        StoredTensor multipliers = layer.takeMatrix("scales");
        StoredTensor zeros = layer.takeMatrix("qzeros", DType.I32);
        long width = words.shape()[1];
        long[] shape = {width * Nibbles.PER_WORD, words.shape()[0]};
        Scheme scheme = scheme(format, (group == -1 ? "row" : "group=" + group) + "/asym", multipliers);
        long groups = scheme.grid(shape).gridColumns();
        String cause = scheme + " on " + Arrays.toString(shape);
        Layer.requireShape(multipliers, cause, groups, shape[0]);
        Layer.requireShape(zeros, cause, groups, width);
        return layer.finish(shape, scheme, memory -> {
            Tensor zeroPoints = PackedWords.gather(
                    scheme.zeroPointFormat().orElseThrow(),
                    shape[0],
                    groups,
                    memory,
                    (row, column) -> Nibbles.widened(
                            order.at(zeros.data(), width, /* row= */ column, /* column= */ row), format));
            return QuantizedTensor.of(
                    scheme,
                    order.transposed(format, words.data(), shape, memory),
                    Scales.of(multipliers.tensor().transpose()).withZeroPoints(zeroPoints));
        });
    }

    @Override
    public boolean skips(String module) {
        return skipped.listsWithParents(module);
    }

    @Override
    public Claim claim(String module) {
        return skipped.mayList(module) ? Claim.NONE : Claim.PROJECTIONS;
    }
}
