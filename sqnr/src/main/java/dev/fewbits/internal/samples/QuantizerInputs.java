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
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.LongToDoubleFunction;
import java.util.function.Supplier;

/** The inputs of a quantizer kit's cases, each built so that some faults cannot hide. */
public final class QuantizerInputs {
    public record Input(String name, String purpose, Supplier<Tensor> values) {}

    /** Each MX rule doubles the scale at another of these; the last ones clip under the floor rule. */
    private static final double[] SIGNIFICANDS = {1.96875, 1.25, 1.625, 1.8125, 1, 1.5, 1.75};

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
                input("ties", "midpoints of neighbouring codes, under a scale of 1", _ -> anchored(this::midpoint)),
                input("near-ties", "the input's neighbours of those midpoints", _ -> anchored(this::nearMidpoint)),
                input("codes", "every finite code, and tiny negative values", _ -> anchored(this::level)),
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

    private long placeInBlock(int row, int column) {
        return row % grid.blockRows() * grid.blockColumns() + column % grid.blockColumns();
    }

    /** Each block starts with the highest and the lowest level, which fix its scale, and goes on with a sequence. */
    private Cells anchored(LongToDoubleFunction sequence) {
        AtomicLong next = new AtomicLong();
        return (row, column) -> {
            long place = placeInBlock(row, column);
            return place < 2
                    ? levels[place == 0 ? levels.length - 1 : 0]
                    : sequence.applyAsDouble(next.getAndIncrement());
        };
    }

    private double midpoint(long i) {
        int below = (int) (i % (levels.length - 1));
        return (levels[below] + levels[below + 1]) / 2;
    }

    private double nearMidpoint(long i) {
        double midpoint = midpoint(i / 2);
        return i % 2 == 0
                ? format.decode(format.encode(Math.nextUp(midpoint), Rounding.UP, Overflow.SATURATE))
                : format.decode(format.encode(Math.nextDown(midpoint), Rounding.DOWN, Overflow.SATURATE));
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
