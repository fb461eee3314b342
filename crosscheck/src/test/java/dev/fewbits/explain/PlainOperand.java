package dev.fewbits.explain;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Operand;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;

/** An operand as flat buffers, which a planted fault overwrites. It shares nothing with the diagnosis. */
final class PlainOperand {
    final Operand given;
    final int rows;
    final int k;
    Format format;
    int[] codes;
    Format scaleFormat = Formats.F32;
    boolean scaled;
    boolean hasZeros;
    boolean twoLevel;
    double[] scales = {1};
    double[] zeros = {0};
    double outer = 1;
    int scaleRows = 1;
    int scaleColumns = 1;
    int blockRows = Integer.MAX_VALUE;
    int blockColumns = Integer.MAX_VALUE;

    PlainOperand(Operand given) {
        this.given = given;
        Tensor elements = given.elements();
        rows = (int) elements.rows();
        k = (int) elements.columns();
        format = elements.format();
        codes = IntStream.range(0, rows * k).map(i -> (int) elements.code(i)).toArray();
        given.quantized().ifPresent(this::takeScales);
    }

    private void takeScales(QuantizedTensor tensor) {
        Tensor multipliers = tensor.scales().multipliers();
        scaled = true;
        scaleFormat = multipliers.format();
        scales = doubles(multipliers);
        hasZeros = tensor.scales().zeroPoints().isPresent();
        zeros = tensor.scales().zeroPoints().map(PlainOperand::doubles).orElse(new double[scales.length]);
        twoLevel = tensor.scales().tensorScale().isPresent();
        outer = tensor.scales().tensorScale().orElse(1f);
        scaleRows = (int) multipliers.rows();
        scaleColumns = (int) multipliers.columns();
        blockRows = (int) Math.min(tensor.scheme().granularity().blockRows(), Integer.MAX_VALUE);
        blockColumns = (int) Math.min(tensor.scheme().granularity().blockColumns(), Integer.MAX_VALUE);
    }

    static double[] doubles(Tensor tensor) {
        return IntStream.range(0, (int) tensor.size()).mapToDouble(tensor::get).toArray();
    }

    /** Gaussian rows of uneven size, in a scheme or a bare format. One row is positive, so that its zero point is 0. */
    static Operand gaussian(String kind, int rows, int k, Random random) {
        double[] sizes = random.doubles(rows, 0.3, 2).toArray();
        float[] values = new float[rows * k];
        for (int i = 0; i < values.length; i++) {
            double value = sizes[i / k] * random.nextGaussian() * (1 + i % k / 32 % 3);
            values[i] = (float) (i / k == 1 && kind.endsWith("asym") ? Math.abs(value) : value);
        }
        values[random.nextInt(values.length)] = -1e-9f;
        Tensor tensor = Tensor.of(values, rows, k);
        return kind.contains("/") || kind.contains("fp")
                ? Operand.of(Scheme.parse(kind).quantize(tensor))
                : Operand.of(tensor.cast(Format.parse(kind)));
    }

    /** The value at a k, which may lie beyond the row and then is in the next one. */
    float value(int row, int column) {
        int at = row * k + column;
        int block = Math.min(row / blockRows, scaleRows - 1) * scaleColumns
                + Math.min(Math.min(column, k - 1) / blockColumns, scaleColumns - 1);
        double element = at < codes.length ? format.decode(Integer.toUnsignedLong(codes[at])) : 1;
        return (float) ((element - zeros[block]) * scales[block] * outer);
    }

    void mapScales(DoubleUnaryOperator change) {
        scales = Arrays.stream(scales).map(change).toArray();
    }

    boolean hasGrid() {
        return scaleRows > 1 && scaleColumns > 1;
    }
}
