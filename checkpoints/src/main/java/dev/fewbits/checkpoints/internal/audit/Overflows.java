package dev.fewbits.checkpoints.internal.audit;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.checkpoints.internal.layouts.Defect;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.BlockGrid;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.Scales;
import dev.fewbits.tensor.Tensor;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds scales that are finite, and under which a code's value is not. */
final class Overflows {
    private static final int SLAB = 1 << 20;

    private Overflows() {}

    /** Holds the values against the type that the model's config names, or else against f32. */
    static Optional<Defect> check(String name, QuantizedTensor tensor, JsonNode config) {
        boolean isHalf = Stream.of(config, config.path("text_config"))
                .flatMap(part -> Stream.of(part.path("dtype"), part.path("torch_dtype")))
                .filter(JsonNode::isTextual)
                .limit(1)
                .anyMatch(type -> type.asText().equals("float16"));
        // Values below the midpoint to the next power of two round to the largest one.
        double limit = isHalf ? 0x1.ffep15 : 0x1.ffffffp127;
        Format format = tensor.scheme().format();
        Scales scales = tensor.scales();
        boolean divides = tensor.scheme().scaleRule().tensorScale() == ScaleRule.TensorScale.DIVIDE;
        double outer =
                scales.tensorScale().map(scale -> divides ? 1.0 / scale : scale).orElse(1.0);
        if (!Double.isFinite(outer)
                || Math.abs(outer) * largest(scales.multipliers()) * (format.max() - format.min()) < limit) {
            return Optional.empty();
        }
        Tensor codes = tensor.codes();
        BlockGrid grid = tensor.grid();
        Tensor groups = scales.groupIndex().orElse(null);
        Tensor zeros = scales.zeroPoints()
                .filter(points -> points.format() instanceof IntFormat)
                .orElse(null);
        for (long i = 0; i < codes.size(); i++) {
            long column = i % codes.columns();
            long block = grid.blockOf(
                    i / codes.columns(), groups == null ? column : groups.code(column) * grid.blockColumns());
            double scale = scales.multipliers().get(block) * outer;
            double value = (codes.get(i) - (zeros == null ? 0 : zeros.get(block))) * scale;
            if (Double.isFinite(value) && Math.abs(value) >= limit) {
                return Optional.of(Defect.error(
                                "scale-overflow",
                                name,
                                String.format(
                                        Locale.ROOT,
                                        "under the scale %.4g, the value at %s is %.4g, which %s cannot hold",
                                        scale,
                                        Shapes.describeIndex(codes.shape(), i),
                                        value,
                                        isHalf ? "the model's f16" : "f32"),
                                ValueChecks.QUANTIZE_AGAIN)
                        .at(i));
            }
        }
        return Optional.empty();
    }

    private static double largest(Tensor scales) {
        Tensor flat = scales.reshape(scales.size());
        float largest = 0;
        for (long start = 0; start < flat.size(); start += SLAB) {
            for (float scale :
                    flat.slice(0, start, Math.min(start + SLAB, flat.size())).toFloatArray()) {
                largest = Float.isFinite(scale) ? Math.max(largest, Math.abs(scale)) : largest;
            }
        }
        return largest;
    }
}
