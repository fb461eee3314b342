package dev.fewbits.explain;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.DoubleUnaryOperator;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** A quantizer by rows or groups in plain loops, with faults to plant. It shares nothing with the diagnosis. */
final class PlainQuantizer {
    static final Map<String, Consumer<PlainQuantizer>> KNOWN = new LinkedHashMap<>();
    static final Map<String, Consumer<PlainQuantizer>> UNKNOWN = new LinkedHashMap<>();

    static {
        KNOWN.put(
                "dead-tiles",
                q -> q.afterwards = codes -> Arrays.fill(codes, (q.rows - 1) / 4 * 4 * q.columns, codes.length, 0));
        KNOWN.put("fnuz-ocp-mixup", q -> {
            if (q.format.equals(Formats.E4M3FN) || q.format.equals(Formats.E4M3FNUZ)) {
                q.format = q.format.equals(Formats.E4M3FN) ? Formats.E4M3FNUZ : Formats.E4M3FN;
                q.max = (float) q.format.max();
            }
        });
        KNOWN.put("byte-80", q -> q.keepsNegativeZero = q.format.equals(Formats.E4M3FNUZ));
        KNOWN.put("e8m0-bias", q -> q.storedScale = s -> q.mx ? s * 4 : s);
        KNOWN.put("e8m0-byte-zero", q -> q.usedScale = s -> s == 0x1p-127 ? Double.POSITIVE_INFINITY : s);
        KNOWN.put("scale-skipped", q -> q.usedScale = _ -> 1);
        KNOWN.put("scale-inverted", q -> q.storedScale = s -> 1 / s);
        KNOWN.put("scales-transposed", q -> q.scalePlace = i -> i % q.groups * q.rows + i / q.groups);
        KNOWN.put("scales-swizzled", q -> {
            if (q.rows == 128 && q.groups % 4 == 0) {
                q.scalePlace = i -> i % q.groups / 4 * 512 + i / q.groups % 32 * 16 + i / q.groups / 32 * 4 + i % 4;
            }
        });
        KNOWN.put(
                "nibble-order",
                q -> q.afterwards = codes -> {
                    int[] old = codes.clone();
                    Arrays.setAll(codes, i -> old[q.format.bits() == 4 ? i ^ 1 : i]);
                });
        KNOWN.put("zero-point-off-by-one", q -> q.storedZero = zero -> (zero - 1) & 15);
        KNOWN.put(
                "signedness",
                q -> q.afterwards =
                        codes -> Arrays.setAll(codes, i -> q.format.equals(Formats.INT4) ? codes[i] + 8 : codes[i]));
        KNOWN.put(
                "subnormals-flushed",
                q -> q.beforeRounding =
                        v -> q.format instanceof FloatFormat f && Math.getExponent(v) < f.minExponent() ? 0 : v);
        KNOWN.put("truncation", q -> q.rounding = Rounding.TOWARD_ZERO);
        KNOWN.put("double-rounding", q -> {
            Format first = q.random.nextBoolean() ? Formats.BF16 : Formats.F16;
            q.beforeRounding = first::round;
        });
        KNOWN.put("tie-rule", q -> q.rounding = Rounding.NEAREST_AWAY);
        KNOWN.put(
                "unsaturated-cast",
                q -> q.overflow = q.format instanceof FloatFormat f && f.hasNaN() ? Overflow.NON_FINITE : q.overflow);
        KNOWN.put("zero-block", q -> q.guardsZero = q.mx || !(q.format instanceof FloatFormat));
        KNOWN.put(
                "wrong-max",
                q -> q.max = q.mx || q.asymmetric ? q.max : q.format instanceof IntFormat ? q.max + 0.5f : 224);
        KNOWN.put("mx-scale-rule", q -> q.roundsScaleUp = true);

        UNKNOWN.put(
                "other codes",
                q -> q.afterwards = codes -> q.random.ints(3, 0, codes.length).forEach(i -> codes[i] ^= 4));
        UNKNOWN.put("other scales", q -> q.storedScale = s -> q.random.nextInt(4) == 0 && s < 1e30 ? 8 * s : s);
        UNKNOWN.put("noise", q -> q.beforeRounding = v -> v * (1 + q.random.nextGaussian() / 30));
    }

    final Scheme scheme;
    final Tensor input;
    final Random random;
    final int rows;
    final int columns;
    final int group;
    final int groups;
    final boolean mx;
    final boolean asymmetric;
    Format format;
    float max;
    boolean multiplies;
    boolean roundsScaleUp;
    boolean guardsZero = true;
    boolean keepsNegativeZero;
    Rounding rounding = Rounding.NEAREST_EVEN;
    Overflow overflow = Overflow.SATURATE;
    DoubleUnaryOperator storedScale = scale -> scale;
    DoubleUnaryOperator usedScale = scale -> scale;
    DoubleUnaryOperator beforeRounding = value -> value;
    IntUnaryOperator storedZero = zero -> zero;
    IntUnaryOperator scalePlace = block -> block;
    Consumer<int[]> afterwards = _ -> {};

    PlainQuantizer(String name, Tensor input, Random random) {
        this.input = input;
        this.random = random;
        scheme = Scheme.parse(name);
        rows = (int) input.rows();
        columns = (int) input.columns();
        group = (int) Math.min(scheme.granularity().blockColumns(), columns);
        groups = Math.ceilDiv(columns, group);
        mx = name.startsWith("mx");
        asymmetric = name.endsWith("asym");
        format = scheme.format();
        max = (float) format.max();
    }

    /** Gaussian rows, but for one of zeros, one of quarters that reach the format's end, and under MX a tiny one. */
    static PlainQuantizer of(String name, int rows, int columns, Format type, long seed) {
        Random random = new Random(seed * 0x9E3779B97F4A7C15L);
        double max = Scheme.parse(name).format().max();
        float[] values = new float[rows * columns];
        for (int i = 0; i < values.length; i++) {
            values[i] = (float)
                    switch (i / columns) {
                        case 1 -> 0;
                        case 2 -> i % 2 == 0 ? max : random.nextInt(-24, 24) / 4.0;
                        case 3 -> random.nextGaussian() * (name.startsWith("mx") ? 0x1p-126 : i % 2 == 0 ? 1 : 1e-7);
                        default -> random.nextGaussian() * (1 + i / columns % 5);
                    };
        }
        return new PlainQuantizer(name, Tensor.of(values, rows, columns).cast(type), random);
    }

    QuantizedTensor run() {
        float[] x = input.toFloatArray();
        int[] codes = new int[x.length];
        int[] zeros = new int[rows * groups];
        float[] scales = new float[rows * groups];
        for (int block = 0; block < scales.length; block++) {
            int from = block / groups * columns + block % groups * group;
            int to = Math.min(from + group, (block / groups + 1) * columns);
            float high = (float) Math.max(
                    IntStream.range(from, to).mapToDouble(i -> x[i]).max().orElseThrow(), 0);
            float low = (float) Math.min(
                    IntStream.range(from, to).mapToDouble(i -> x[i]).min().orElseThrow(), 0);
            float scale = scale(high, low);
            int zero = asymmetric ? (int) Math.rint(-low / scale) : 0;
            float used = (float) usedScale.applyAsDouble(scale);
            for (int i = from; i < to; i++) {
                codes[i] = code(beforeRounding.applyAsDouble(multiplies ? x[i] * (1 / used) : x[i] / used), zero);
            }
            scales[scalePlace.applyAsInt(block)] = (float) storedScale.applyAsDouble(scale);
            zeros[block] = storedZero.applyAsInt(zero);
        }
        afterwards.accept(codes);
        Scales stored = Scales.of(Tensor.of(scales, rows, groups));
        return QuantizedTensor.of(
                scheme,
                Tensor.ofCodes(scheme.format(), codes, rows, columns),
                asymmetric ? stored.withZeroPoints(Tensor.ofCodes(Formats.UINT8, zeros, rows, groups)) : stored);
    }

    private float scale(float high, float low) {
        double amax = Math.max(high, -low);
        if (mx) {
            int exponent = Math.getExponent(amax) - Math.getExponent(max);
            exponent += roundsScaleUp && amax > Math.scalb((double) max, exponent) ? 1 : 0;
            return Math.scalb(1f, Math.max(exponent, -127));
        }
        if (amax == 0) {
            return guardsZero ? 1e-12f : 0;
        }
        return asymmetric ? (high - low) / max : multiplies ? (float) amax * (1 / max) : (float) amax / max;
    }

    private int code(double scaled, int zero) {
        if (format instanceof IntFormat) {
            return (int) format.encode(rounding.toInteger(scaled, 0) + zero);
        }
        int code = (int) format.encode(scaled, rounding, overflow);
        return keepsNegativeZero && code == 0 && scaled < 0 ? 0x80 : code;
    }
}
