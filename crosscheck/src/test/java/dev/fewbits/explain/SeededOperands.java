package dev.fewbits.explain;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Sources;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Operand;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.nio.file.Path;

/** The operands that tools/seeded_operands.py gave to the recorded kernels. A is side 0, and expert e of B side 1 + e. */
final class SeededOperands {
    static final Path FIXTURES = Path.of("src/test/resources/fixtures/shipped");

    private static final int TOKENS = 16;
    private static final float[] ACTIVATIONS = activations();

    private SeededOperands() {}

    private static float[] activations() {
        try (Checkpoint file = Sources.open(FIXTURES.resolve("activations.safetensors"))) {
            return file.entry("gpt2").tensor().toFloatArray();
        }
    }

    private static float noise(int stream, long row, long column) {
        long z = (((long) stream << 40) + (row << 20) + column + 1) * 0x9E3779B97F4A7C15L;
        z = (z ^ (z >>> 30)) * 0xBF58476D1CE4E5B9L;
        z = (z ^ (z >>> 27)) * 0x94D049BB133111EBL;
        z ^= z >>> 31;
        return (float) ((z & 0xFFFF) + (z >> 16 & 0xFFFF) + (z >> 32 & 0xFFFF) + (z >>> 48) - 131070)
                * (float) (0.8660254 / 32768);
    }

    private static float value(String data, int side, int row, int k) {
        float plain = noise(3 * side, row, k);
        int width = ACTIVATIONS.length / TOKENS;
        return switch (data) {
            case "positive" -> Math.abs(plain);
            case "outliers" -> side > 0 ? plain * plain * plain / 4 : plain * (noise(1000, 0, k) > 2.5 ? 16 : 0.125f);
            case "real" -> side > 0 ? plain : ACTIVATIONS[row % TOKENS * width + k % width];
            default -> plain;
        };
    }

    private interface Values {
        float at(int row, int column);
    }

    private static Tensor tensor(Format format, long rows, long columns, Values values) {
        float[] all = new float[(int) (rows * columns)];
        for (int i = 0; i < all.length; i++) {
            all[i] = values.at(i / (int) columns, i % (int) columns);
        }
        return Tensor.of(all, rows, columns).cast(format);
    }

    static Tensor bias(int n) {
        return tensor(Formats.BF16, 1, n, (_, column) -> noise(1001, 0, column));
    }

    /** @param data signed, positive, outliers or real */
    static Operand of(String kind, String data, int side, int rows, int k) {
        Format format = Format.parse(kind.split("/", -1)[0]);
        float limit = format.equals(Formats.INT8) ? 127 : 448;
        Tensor codes = tensor(format, rows, k, (row, column) -> {
            float value = value(data, side, row, column);
            return format.bits() == 4
                    ? value * 2 + 8
                    : format.bits() == 8 ? Math.clamp(value * 32, -limit, limit) : value;
        });
        if (!kind.contains("/")) {
            return Operand.of(codes);
        }
        Scheme scheme = Scheme.parse(kind);
        long[] grid = scheme.grid(rows, k).shape();
        Format type = scheme.scaleRule().scaleFormat();
        Scales scales = Scales.of(tensor(
                type, grid[0], grid[1], (row, column) -> (Math.abs(noise(3 * side + 1, row, column)) + 0.5f) / 64));
        if (scheme.zeroPointFormat().isPresent()) {
            scales = scales.withZeroPoints(tensor(
                    type, grid[0], grid[1], (row, column) -> noise(3 * side + 2, row, column) / 64));
        }
        return Operand.of(QuantizedTensor.of(scheme, codes, scales));
    }
}
