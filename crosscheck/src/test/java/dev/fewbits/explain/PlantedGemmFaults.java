package dev.fewbits.explain;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.formats.Rounding;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.IntBinaryOperator;
import java.util.function.IntUnaryOperator;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Each plants a fault, in a form drawn from the kernel's seed. Where it cannot occur, nothing changes. */
final class PlantedGemmFaults {
    static final Map<String, Consumer<PlainKernel>> KNOWN = new LinkedHashMap<>();
    static final Map<String, Consumer<PlainKernel>> UNKNOWN = new LinkedHashMap<>();

    private static final int[] AWQ = {0, 2, 4, 6, 1, 3, 5, 7};

    static {
        KNOWN.put("dead-tiles", PlantedGemmFaults::deadTiles);
        KNOWN.put("fnuz-ocp-mixup", PlantedGemmFaults::otherFp8);
        KNOWN.put(
                "byte-80",
                kernel ->
                        on(kernel, x -> x.format.equals(Formats.E4M3FN), x -> mapCodes(x, c -> c == 0x80 ? 0xFF : c)));
        KNOWN.put("e8m0-bias", kernel -> {
            int shift = kernel.oneOf(1, -1, -2);
            on(kernel, x -> x.scaleFormat.equals(Formats.E8M0), x -> x.mapScales(s -> Math.scalb(s, shift)));
        });
        KNOWN.put(
                "scale-skipped",
                kernel -> on(kernel, x -> x.scaled, x -> {
                    x.outer = 1;
                    x.mapScales(s -> x.twoLevel ? s : 1);
                }));
        KNOWN.put(
                "scale-inverted",
                kernel -> on(kernel, x -> x.scaled, x -> {
                    x.outer = 1 / x.outer;
                    x.mapScales(s -> x.twoLevel ? s : 1 / s);
                }));
        KNOWN.put("scale-applied-twice", kernel -> on(kernel, x -> x.scaled, x -> x.mapScales(s -> s * s)));
        KNOWN.put("fused-scale-shared", kernel -> {
            double shared = kernel.random.nextBoolean()
                    ? kernel.b.scales[0]
                    : Arrays.stream(kernel.b.scales).max().orElseThrow();
            kernel.b.mapScales(s -> kernel.b.scaleColumns == 1 ? shared : s);
        });
        KNOWN.put("scales-transposed", PlantedGemmFaults::transposedScales);
        KNOWN.put("scales-swizzled", PlantedGemmFaults::swizzledScales);
        KNOWN.put("scale-stride", PlantedGemmFaults::scaleStride);
        KNOWN.put("scale-block-size", kernel -> {
            boolean inferred = kernel.random.nextBoolean();
            on(
                    kernel,
                    x -> x.scaleColumns > 1,
                    x -> x.blockColumns = inferred ? Math.ceilDiv(x.k, x.scaleColumns) : 2 * x.blockColumns);
        });
        KNOWN.put("k-tail-dropped", kernel -> {
            int tail = kernel.random.nextBoolean()
                    ? kernel.k % kernel.oneOf(16, 32, 64, 128)
                    : kernel.oneOf(1, 3, 8, 21, 32);
            kernel.steps = Arrays.copyOf(kernel.steps, kernel.k - tail);
        });
        KNOWN.put("k-block-dropped", kernel -> {
            int size = kernel.oneOf(16, 32);
            int lost = kernel.random.nextInt(kernel.k / size - 1);
            kernel.steps = Arrays.stream(kernel.steps)
                    .filter(step -> step / size != lost)
                    .toArray();
        });
        KNOWN.put("k-tail-repeated", kernel -> {
            int size = kernel.oneOf(16, 32, 64);
            int end = kernel.k % size == 0 || kernel.random.nextBoolean() ? kernel.k : kernel.k / size * size;
            kernel.steps = IntStream.concat(Arrays.stream(kernel.steps), IntStream.range(kernel.k - size, end))
                    .toArray();
        });
        KNOWN.put("split-k-overlap", kernel -> {
            int length = Math.ceilDiv(kernel.k, kernel.oneOf(3, 4, 8));
            int overlap = kernel.oneOf(1, 8, 16);
            kernel.steps = IntStream.range(0, Math.ceilDiv(kernel.k, length))
                    .flatMap(slice ->
                            IntStream.range(slice * length, Math.min((slice + 1) * length + overlap, kernel.k)))
                    .toArray();
        });
        KNOWN.put("weights-shuffled", PlantedGemmFaults::shuffledWeights);
        KNOWN.put(
                "late-scale-rounding",
                kernel -> on(
                        kernel,
                        x -> x.scaled && x.scaleFormat.equals(Formats.F32),
                        x -> x.mapScales(s -> Math.pow(2, Math.ceil(Math.log(s) / Math.log(2))))));
        KNOWN.put("padding-read", PlantedGemmFaults::unmasked);
        KNOWN.put("nibble-order", PlantedGemmFaults::nibbles);
        KNOWN.put("zero-point-off-by-one", kernel -> {
            int shift = kernel.oneOf(1, -1);
            on(kernel, x -> x.format instanceof IntFormat, x -> Arrays.setAll(x.zeros, i -> x.zeros[i] + shift));
        });
        KNOWN.put("zero-point-wrap", kernel -> {
            int read = kernel.oneOf(15, 16);
            on(kernel, x -> x.hasZeros, x -> Arrays.setAll(x.zeros, i -> x.zeros[i] == 0 ? read : x.zeros[i]));
        });
        KNOWN.put(
                "signedness",
                kernel -> on(
                        kernel,
                        x -> x.format instanceof IntFormat && x.format.min() < 0,
                        x -> x.format = IntFormat.unsigned(x.format.bits())));
        KNOWN.put(
                "subnormals-flushed",
                kernel -> on(kernel, x -> x.format instanceof FloatFormat, x -> {
                    FloatFormat format = (FloatFormat) x.format;
                    mapCodes(x, c -> (c >> format.mantissaBits() & (1 << format.exponentBits()) - 1) == 0 ? 0 : c);
                }));
        KNOWN.put("operand-transposed", kernel -> {
            int[] stored = kernel.b.codes.clone();
            Arrays.setAll(kernel.b.codes, i -> stored[i % kernel.k * kernel.n + i / kernel.k]);
        });
        KNOWN.put("fragment-layout", PlantedGemmFaults::fragments);
        KNOWN.put("truncation", kernel -> kernel.rounding = Rounding.TOWARD_ZERO);
        KNOWN.put("double-rounding", kernel -> {
            Format first = kernel.otherHalf();
            kernel.beforeStore = value -> PlainKernel.round(first, Rounding.NEAREST_EVEN, value);
        });
        KNOWN.put("narrow-accumulator", kernel -> {
            Format narrow = kernel.random.nextBoolean() ? Formats.BF16 : Formats.F16;
            kernel.tile = kernel.oneOf(1, 16, 32, 64, Math.ceilDiv(kernel.k, 4));
            kernel.eachTotal = value -> PlainKernel.round(narrow, Rounding.NEAREST_EVEN, value);
            kernel.eachTile = kernel.random.nextBoolean() ? kernel.eachTotal : kernel.eachTile;
        });

        UNKNOWN.put("noise", kernel -> {
            double size = Math.pow(10, -kernel.random.nextInt(1, 4));
            kernel.beforeStore = value -> value * (1 + size * kernel.random.nextGaussian());
        });
        UNKNOWN.put("gain", kernel -> {
            double gain = kernel.oneOf(72, 105, 137, -100, 300) / 100.0;
            kernel.beforeStore = value -> value * gain;
        });
        UNKNOWN.put("offset", kernel -> kernel.beforeStore = value -> value + 3);
        UNKNOWN.put("one element", kernel -> scatter(kernel, 1));
        UNKNOWN.put("scattered elements", kernel -> scatter(kernel, kernel.m * kernel.n / 30 + 2));
        UNKNOWN.put(
                "one row",
                kernel -> kernel.afterwards.add(out -> {
                    int row = kernel.random.nextInt(kernel.m);
                    IntStream.range(row * kernel.n, (row + 1) * kernel.n).forEach(i -> out[i] *= 1.5f);
                }));
        UNKNOWN.put("rotated", kernel -> rearrange(kernel, (i, j) -> i * kernel.n + (j + 1) % kernel.n));
        UNKNOWN.put("reversed", kernel -> rearrange(kernel, (i, j) -> i * kernel.n + kernel.n - 1 - j));
        UNKNOWN.put("shuffled", kernel -> {
            List<Integer> rows =
                    new ArrayList<>(IntStream.range(0, kernel.m).boxed().toList());
            Collections.shuffle(rows, kernel.random);
            rearrange(kernel, (i, j) -> rows.get(i) * kernel.n + j);
        });
        UNKNOWN.put(
                "other codes",
                kernel -> IntStream.range(0, 3)
                        .forEach(_ -> kernel.b.codes[kernel.random.nextInt(kernel.b.codes.length)] ^= 2));
    }

    private PlantedGemmFaults() {}

    /** Changes A, B or both, among those that can have the fault. */
    private static void on(PlainKernel kernel, Predicate<PlainOperand> can, Consumer<PlainOperand> change) {
        List<PlainOperand> able = Stream.of(kernel.a, kernel.b).filter(can).toList();
        int choice = kernel.random.nextInt(3);
        (choice < able.size() ? List.of(able.get(choice)) : able).forEach(change);
    }

    private static void mapCodes(PlainOperand operand, IntUnaryOperator change) {
        operand.codes = Arrays.stream(operand.codes).map(change).toArray();
    }

    private static void scatter(PlainKernel kernel, int count) {
        kernel.afterwards.add(out -> kernel.random
                .ints(count, 0, out.length)
                .forEach(i -> out[i] = switch (kernel.random.nextInt(4)) {
                    case 0 -> 0;
                    case 1 -> Float.NaN;
                    case 2 -> -out[i];
                    default -> out[i] + 50 * (float) kernel.random.nextGaussian();
                }));
    }

    private static void deadTiles(PlainKernel kernel) {
        int height = kernel.oneOf(8, 16, 32, 64);
        int width = kernel.oneOf(8, 16, 32);
        float marker = new float[] {0, 0, Float.NaN, -7}[kernel.random.nextInt(4)];
        int across = Math.ceilDiv(kernel.n, width);
        int first = kernel.random.nextInt(kernel.n / width);
        int period = kernel.oneOf(2, 3, 1000);
        kernel.afterwards.add(out -> IntStream.range(0, out.length)
                .filter(i -> (i / kernel.n / height * across + i % kernel.n / width - first) % period == 0)
                .forEach(i -> out[i] = marker));
    }

    private static void otherFp8(PlainKernel kernel) {
        boolean onlyTheBias = kernel.random.nextBoolean();
        on(kernel, x -> x.format instanceof FloatFormat && x.format.bits() == 8, x -> {
            String name = x.format.name();
            boolean fnuz = name.endsWith("fnuz");
            if (onlyTheBias) {
                x.outer *= fnuz ? 2 : 0.5;
            } else {
                x.format = Format.parse(name.substring(0, 4) + (!fnuz ? "fnuz" : name.startsWith("e4") ? "fn" : ""));
            }
        });
    }

    private static void transposedScales(PlainKernel kernel) {
        boolean onWriting = kernel.random.nextBoolean();
        on(kernel, PlainOperand::hasGrid, x -> {
            double[] old = x.scales.clone();
            for (int i = 0; i < old.length; i++) {
                int other = i % x.scaleColumns * x.scaleRows + i / x.scaleColumns;
                x.scales[onWriting ? other : i] = old[onWriting ? i : other];
            }
        });
    }

    private static void swizzledScales(PlainKernel kernel) {
        boolean onWriting = kernel.random.nextBoolean();
        on(kernel, x -> x.hasGrid() && x.scaleFormat.bits() == 8, x -> {
            int across = Math.ceilDiv(x.scaleColumns, 4);
            double[] padded =
                    Arrays.copyOf(onWriting ? new double[0] : x.scales, Math.ceilDiv(x.scaleRows, 128) * across * 512);
            double[] read = new double[x.scales.length];
            for (int i = 0; i < read.length; i++) {
                int r = i / x.scaleColumns;
                int c = i % x.scaleColumns;
                int at = (r / 128 * across + c / 4) * 512 + r % 32 * 16 + r % 128 / 32 * 4 + c % 4;
                if (onWriting) {
                    padded[at] = x.scales[i];
                }
                read[i] = padded[at];
            }
            x.scales = onWriting ? Arrays.copyOf(padded, read.length) : read;
        });
    }

    /** Into tiles of 16 rows by 16 bytes, or out of them. */
    private static void shuffledWeights(PlainKernel kernel) {
        int width = 128 / kernel.b.format.bits();
        boolean onWriting = kernel.random.nextBoolean();
        int[] old = kernel.b.codes.clone();
        for (int i = 0; kernel.n % 16 == 0 && kernel.k % width == 0 && i < old.length; i++) {
            int r = i / kernel.k;
            int c = i % kernel.k;
            int at = r / 16 * 16 * kernel.k + c / width * 16 * width + r % 16 * width + c % width;
            kernel.b.codes[onWriting ? at : i] = old[onWriting ? i : at];
        }
    }

    private static void scaleStride(PlainKernel kernel) {
        int choice = kernel.random.nextInt(3);
        on(kernel, PlainOperand::hasGrid, x -> {
            int stride = new int[] {x.scaleColumns - 1, x.scaleColumns + 1, (x.scaleColumns + 3) / 4 * 4}[choice];
            double[] old = x.scales.clone();
            Arrays.setAll(x.scales, i -> old[(i / x.scaleColumns * stride + i % x.scaleColumns) % old.length]);
        });
    }

    private static void unmasked(PlainKernel kernel) {
        if (kernel.k % 32 != 0 && kernel.m > 1 && kernel.random.nextBoolean()) {
            int row = kernel.random.nextInt(kernel.m);
            kernel.afterwards.add(out -> Arrays.fill(out, row * kernel.n, (row + 1) * kernel.n, Float.NaN));
        } else if (kernel.m > 1) {
            int size = kernel.oneOf(32, 64);
            kernel.steps =
                    IntStream.range(0, Math.ceilDiv(kernel.k, size) * size).toArray();
        }
    }

    private static void nibbles(PlainKernel kernel) {
        int order = kernel.random.nextInt(4);
        on(kernel, x -> x.format.bits() == 4, x -> {
            int[] old = x.codes.clone();
            int period = order < 2 ? 2 : order == 2 ? 8 : 32;
            for (int i = 0; i < old.length; i++) {
                int c = i % x.k % period;
                int other = i - c + (order < 2 ? 1 - c : order == 2 ? AWQ[c] : c < 16 ? 2 * c : 2 * c - 31);
                if (i % x.k < x.k / period * period) {
                    x.codes[i] = old[other];
                }
            }
        });
    }

    private static void rearrange(PlainKernel kernel, IntBinaryOperator source) {
        kernel.afterwards.add(out -> {
            float[] old = out.clone();
            IntStream.range(0, out.length).forEach(i -> out[i] = old[source.applyAsInt(i / kernel.n, i % kernel.n)]);
        });
    }

    private static void fragments(PlainKernel kernel) {
        int side = kernel.oneOf(16, 32);
        int form = kernel.random.nextInt(3);
        int wholeRows = kernel.m / side * side;
        int wholeColumns = kernel.n / side * side;
        rearrange(kernel, (i, j) -> {
            int r = i % side;
            int c = j % side;
            return switch (form) {
                case 0 -> i < wholeRows && j < wholeColumns ? (i - r + c) * kernel.n + j - c + r : i * kernel.n + j;
                case 1 -> (i < wholeRows ? i - r + r % 4 * (side / 4) + r / 4 : i) * kernel.n + j;
                default -> i * kernel.n + (j < wholeColumns ? j ^ (side / 2) : j);
            };
        });
    }
}
