package dev.fewbits.internal.samples;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.judge.Decoding.Cells;
import dev.fewbits.quant.BlockGrid;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.LongToDoubleFunction;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;

/** The inputs of a quantizer kit's cases, each built so that some faults cannot hide. */
public final class QuantizerInputs {
    public record Input(String name, String purpose, Supplier<Tensor> values) {}

    /** The ways in which one block can be hard. */
    public enum Block {
        /** Zeros of both signs. */
        ZERO,
        /** Subnormal values, or so nearly that the scale is. */
        TINY,
        /** Values at the end of the input's range. */
        HUGE,
        /** A largest value at which some rule steps to the next scale, or a neighbour of that. */
        THRESHOLD,
        /** Values that scaling takes to midpoints of neighbouring codes. */
        TIES,
        /** The input's neighbours of those. */
        NEAR_TIES
    }

    /** Each MX rule doubles the scale at another of these; the last ones clip under the floor rule. */
    private static final double[] SIGNIFICANDS = {1.96875, 1.25, 1.625, 1.8125, 1, 1.5, 1.75};

    /** From the smallest f32 to where the scale of an e5m2 block is a normal number. */
    private static final int TINY_OCTAVES = 40;

    private final Scheme scheme;
    private final Format format;
    private final int rows;
    private final int columns;
    private final long seed;
    private final BlockGrid grid;

    /** The values that elements stand for under a scale of 1, ascending. */
    private final double[] levels;

    public QuantizerInputs(Scheme scheme, Format format, int rows, int columns, long seed) {
        this.scheme = scheme;
        this.format = format;
        this.rows = rows;
        this.columns = columns;
        this.seed = seed;
        grid = scheme.grid(rows, columns);
        boolean shifted = scheme.scaleRule().zeroPoint() != ZeroPoint.NONE;
        double limit = shifted
                ? scheme.format().max() - scheme.format().min()
                : scheme.scaleRule().max();
        double shift = shifted ? scheme.format().min() + 2 * scheme.format().minPositive() : 0;
        levels = Arrays.stream(KitValues.finiteCodes(scheme.format(), limit))
                .mapToDouble(code -> scheme.format().decode(code) - shift + 0.0)
                .distinct()
                .sorted()
                .toArray();
    }

    public List<Input> all() {
        return List.of(
                random("random", "Gaussian values of uneven size"),
                input("ties", "midpoints of neighbouring codes, under a scale of 1", _ -> anchored(1, this::midpoint)),
                input("near-ties", "the input's neighbours of those midpoints", _ -> anchored(1, this::nearMidpoint)),
                input("codes", "every finite code, and tiny negative values", _ -> anchored(1, this::level)),
                input(
                        "zero-blocks",
                        "blocks and whole rows of zeros",
                        random -> KitValues.withZeroBlocks(scheme, rows, columns, random)),
                input(
                        "scales",
                        "blocks of very unequal size, whose largest values tell the MX rules apart",
                        this::unequal));
    }

    public Input random(String name, String purpose) {
        return input(name, purpose, random -> {
            double[] sizes = random.doubles(rows, 0.25, 1.5).toArray();
            return (row, _) -> sizes[row] * random.nextGaussian();
        });
    }

    private Input input(String name, String purpose, Function<Random, Cells> make) {
        return new Input(name, purpose, () -> {
            Cells cells = make.apply(new Random(31 * seed + name.hashCode()));
            return Samples.tabulate(format, i -> cells.at((int) (i / columns), (int) (i % columns)), rows, columns);
        });
    }

    /** A matrix whose blocks have these kinds in turn. */
    public Tensor blocks(List<Block> kinds) {
        Random random = new Random(seed);
        Map<Long, Cells> blocks = new HashMap<>();
        return input(
                        "",
                        "",
                        _ -> (row, column) -> blocks.computeIfAbsent(
                                        grid.blockOf(row, column),
                                        block -> block(kinds.get((int) (block % kinds.size())), random))
                                .at(row, column))
                .values()
                .get();
    }

    private Cells block(Block kind, Random random) {
        // Three times a power of two divides exactly, but its reciprocal is rounded.
        double scale = Math.scalb(
                scheme.scaleRule().method().isPowerOfTwo() || random.nextBoolean() ? 1.0 : 3, random.nextInt(-8, 3));
        LongToDoubleFunction someTie = _ -> scale * midpoint(random.nextInt(levels.length - 1));
        return switch (kind) {
            case ZERO -> (_, _) -> random.nextBoolean() ? 0.0 : -0.0;
            case TINY -> under(tiny(random), random);
            case HUGE -> under(random.nextBoolean() ? format.max() : format.max() * random.nextDouble(0.25, 1), random);
            case THRESHOLD ->
                under(neighbour(Math.scalb(threshold(random), random.nextInt(-12, 13)), random.nextInt(-1, 2)), random);
            case TIES -> anchored(scale, someTie);
            case NEAR_TIES -> anchored(scale, i -> neighbour(someTie.applyAsDouble(i), random.nextBoolean() ? 1 : -1));
        };
    }

    /** Half of these need a scale of a few of the smallest steps, whose rounding pushes values beyond the largest code. */
    private double tiny(Random random) {
        return format.minPositive()
                * (random.nextBoolean()
                        ? levels[levels.length - 1] * random.nextDouble(1, 8)
                        : Math.scalb(random.nextDouble(1, 2), random.nextInt(TINY_OCTAVES)));
    }

    /** The usual significands, those of the largest code and of the midpoint above it, and the scheme's own. */
    private double threshold(Random random) {
        double top = levels[levels.length - 1];
        double[] all = DoubleStream.concat(
                        DoubleStream.of(SIGNIFICANDS),
                        DoubleStream.of(
                                top,
                                top + (top - levels[levels.length - 2]) / 2,
                                scheme.scaleRule().threshold()))
                .filter(value -> value > 0)
                .toArray();
        double chosen = all[random.nextInt(all.length)];
        return Math.scalb(chosen, -Math.getExponent(chosen));
    }

    /** A block that starts with its largest value, of either sign. */
    private Cells under(double amax, Random random) {
        double first = random.nextBoolean() ? amax : -amax;
        return (row, column) -> placeInBlock(row, column) == 0 ? first : amax * random.nextDouble(-1, 1);
    }

    /** The input's next value in a direction, or for 0 the value itself. */
    private double neighbour(double value, int direction) {
        return direction == 0
                ? value
                : format.decode(format.encode(
                        Math.nextAfter(value, direction * Double.MAX_VALUE),
                        direction > 0 ? Rounding.UP : Rounding.DOWN,
                        Overflow.SATURATE));
    }

    private long placeInBlock(int row, int column) {
        return row % grid.blockRows() * grid.blockColumns() + column % grid.blockColumns();
    }

    /** Each block starts with the highest and the lowest level, which fix its scale, and goes on with a sequence. */
    private Cells anchored(double scale, LongToDoubleFunction sequence) {
        AtomicLong next = new AtomicLong();
        return (row, column) -> {
            long place = placeInBlock(row, column);
            return place < 2
                    ? scale * levels[place == 0 ? levels.length - 1 : 0]
                    : sequence.applyAsDouble(next.getAndIncrement());
        };
    }

    private double midpoint(long i) {
        int below = (int) (i % (levels.length - 1));
        return (levels[below] + levels[below + 1]) / 2;
    }

    private double nearMidpoint(long i) {
        return neighbour(midpoint(i / 2), i % 2 == 0 ? 1 : -1);
    }

    private double level(long i) {
        int at = (int) (i % (levels.length + 1));
        return at == 0 ? -scheme.format().minPositive() / 8 : levels[at - 1];
    }

    private Cells unequal(Random random) {
        return (row, column) -> {
            long block = grid.blockOf(row, column);
            double amax = Math.scalb(SIGNIFICANDS[(int) (block % SIGNIFICANDS.length)], (int) (block * 5 % 13) - 6);
            return placeInBlock(row, column) == 0 ? amax : amax * random.nextDouble(-1, 1);
        };
    }
}
