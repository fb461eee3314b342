package dev.fewbits.chips;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import java.util.List;
import java.util.Locale;
import java.util.OptionalInt;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How one chip's matrix unit adds the products of one kind of input, bit for bit, as a few parameters. It works in steps:
 * each cuts a few exact products and the f32 accumulator c to a common grid, adds them, and rounds. The grid is the
 * coarser of {@link #alignmentBits} below the largest product's exponent and {@link #accumulatorBits} below that of c.
 *
 * <p>Its {@link #definition} is an accumulator's name, such as {@code matrix/step=32/bits=13/round=zero/result=13}.
 */
public final class MatrixModel {
    /** The first word of a definition. */
    public static final String NAME = "matrix";

    /** The most products that a step, or the order of k, can cover. */
    public static final int LONGEST_SPAN = 128;

    /** How a step's products reach the grid. */
    public enum Sum {
        /** Each is cut to it. */
        DIRECT,
        /** Each group is summed on a grid of its own, and that sum is cut to the step's. */
        GROUPED,
        /** As {@link #GROUPED}, but the groups are first added on the grid of the largest product. */
        MERGED,
        /** Each group is summed exactly, and has the exponent of its scales. */
        BLOCKS,
        /** There is no grid: products are added in pairs in f32, then those sums in pairs, and last c. */
        PAIRWISE;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** How a term loses the bits below a grid. */
    public enum Cut {
        ZERO,
        DOWN,
        /** Toward zero; and a product whose sign bit is not that of c, even a zero, then grows by one unit. */
        COMPLEMENT;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** Which subnormals count as zero. */
    public enum Flush {
        NONE,
        /** Whatever lies below f32's normal range: inputs, c and results. */
        F32,
        /** Those too that are subnormal only in their own format. */
        ALL;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    private final @Nullable String chip;
    private final ModelOptions options;
    private final List<Format> inputs;
    private final List<Integer> scaleBlocks;
    private final Sum sum;
    private final int products;
    private final int group;
    private final List<Integer> order;
    private final int alignmentBits;
    private final int groupBits;
    private final int accumulatorBits;
    private final Cut cut;
    private final Cut join;
    private final OptionalInt drop;
    private final OptionalInt sumBits;
    private final boolean roundsTowardZero;
    private final int resultBits;
    private final Flush flush;
    private final int lowestExponent;
    private final boolean productsOverflow;
    private final List<Integer> nans;

    // The limits keep every sum of a step exact in a double.
    MatrixModel(@Nullable String chip, ModelOptions options) {
        this.chip = chip;
        this.options = options;
        inputs = options.words("inputs", "").stream().map(Format::parse).toList();
        scaleBlocks = options.numbers("scales", "", 32);
        sum = options.choice("sum", Sum.values());
        products = options.number("step", 1, LONGEST_SPAN);
        group = options.number("group", 1, products, products);
        order = options.numbers("k-order", ascending(products), LONGEST_SPAN / 2);
        alignmentBits = sum == Sum.PAIRWISE ? Float.PRECISION : options.number("bits", 8, 40);
        groupBits = options.number("group-bits", 8, 40, alignmentBits);
        accumulatorBits = options.number("c-bits", 8, 48, alignmentBits);
        cut = options.choice("cut", Cut.values());
        join = options.choice("join", new Cut[] {Cut.ZERO, Cut.DOWN});
        drop = options.has("drop") ? OptionalInt.of(options.number("drop", 0, 8)) : OptionalInt.empty();
        sumBits = options.has("sum-bits") ? OptionalInt.of(options.number("sum-bits", 24, 48)) : OptionalInt.empty();
        roundsTowardZero = options.is("round", "zero", "nearest");
        resultBits = options.number("result", 7, 23, 23);
        flush = options.choice("flush", Flush.values());
        lowestExponent = options.number("lowest", -200, Float.MIN_EXPONENT, Float.MIN_EXPONENT);
        productsOverflow = options.is("overflow", "product", "sum");
        nans = options.words("nan", "7fffffff").stream().map(MatrixModel::nan).toList();
        checkShape();
        checkInputs();
    }

    private static String ascending(int span) {
        return IntStream.iterate(1, stride -> stride < span, stride -> 2 * stride)
                .mapToObj(String::valueOf)
                .collect(Collectors.joining("."));
    }

    private static int nan(String hex) {
        require(
                hex.matches("[7f]f[c-f][0-9a-f]{5}"),
                "nan= takes the eight hex digits of a quiet NaN, such as 7fc00000");
        return Integer.parseUnsignedInt(hex, 16);
    }

    private void checkShape() {
        require(Integer.bitCount(products) == 1 && Integer.bitCount(group) == 1, "step= and group= take powers of two");
        require(
                order.size() < Integer.SIZE
                        && span() >= products
                        && IntStream.range(0, order.size()).allMatch(bit -> order.contains(1 << bit)),
                "k-order= takes 1, 2, 4 and so on in any order, at least up to half the step, as in 1.2.8.4");
        require(
                group == products || (sum != Sum.DIRECT && sum != Sum.PAIRWISE),
                "group= needs sum=grouped, merged or blocks");
        require(
                groupBits == alignmentBits || sum == Sum.GROUPED || sum == Sum.MERGED,
                "group-bits= needs sum=grouped or merged");
        require(cut != Cut.COMPLEMENT || sum == Sum.DIRECT, "cut=complement needs sum=direct");
        require(
                sum != Sum.PAIRWISE
                        || Stream.of("bits", "c-bits", "cut", "join", "drop", "sum-bits", "round", "result", "lowest")
                                .noneMatch(options::has),
                "sum=pairwise adds in f32, so no option about a grid or a rounding applies");
        require(nans.size() <= 2, "nan= takes one or two NaNs");
    }

    private void checkInputs() {
        require(inputs.stream().allMatch(MatrixModel::isInput), "inputs= takes floats of up to 10 fraction bits");
        require(List.of(16, 32).containsAll(scaleBlocks), "scales= takes 32, 16 or 32.16");
        require(
                scaleBlocks.isEmpty()
                        || (flush != Flush.ALL
                                && !inputs.isEmpty()
                                && inputs.stream().allMatch(format -> format.bits() <= Byte.SIZE)),
                "scales= needs inputs= of up to 8 bits, and rules out flush=all");
        require(
                sum != Sum.BLOCKS
                        || (inputs.equals(Inputs.FP4)
                                && !scaleBlocks.isEmpty()
                                && group <= 16
                                && !options.has("k-order")),
                "sum=blocks needs inputs=e2m1, scales=, a group of at most 16, and no k-order=");
    }

    private static boolean isInput(Format format) {
        return format instanceof FloatFormat floats && floats.fitsF32() && floats.mantissaBits() <= 10;
    }

    private static void require(boolean condition, String otherwise) {
        if (!condition) {
            throw new BadInputException(otherwise);
        }
    }

    /** Every known chip's models. Where several fit a request, the first is used. */
    public static List<MatrixModel> all() {
        return ModelTable.ROWS;
    }

    /** The models that an accumulator's name stands for: those of a chip, or the one that it defines. */
    public static List<MatrixModel> named(String name) {
        if (!name.startsWith(NAME + "/")) {
            return all().stream().filter(model -> name.equals(model.chip)).toList();
        }
        MatrixModel model = parse(name);
        // An instruction that takes scales can be given scales of 1.
        return model.scaleBlocks.isEmpty() || model.sum == Sum.BLOCKS
                ? List.of(model)
                : List.of(model, model.with("scales="));
    }

    /** Reads a {@link #definition}, or throws a {@link BadInputException}. */
    public static MatrixModel parse(String definition) {
        return new MatrixModel(null, ModelOptions.parse(definition));
    }

    /** The model with some options changed, as in {@code bits=24/cut=down}. An empty value removes its option. */
    public MatrixModel with(String changes) {
        return new MatrixModel(null, options.with(changes));
    }

    /** Its parameters as an accumulator's name, without those that have their usual values. */
    public String definition() {
        return options.toString();
    }

    /** The accumulator's name: that of a known chip, such as {@code hopper}, or else the definition. */
    public String chip() {
        return chip == null ? definition() : chip;
    }

    /** The formats that A and B may each have. If there are none, any float of up to 10 fraction bits will do. */
    public List<Format> inputs() {
        return inputs;
    }

    public boolean multiplies(Format a, Format b) {
        return inputs.isEmpty() ? isInput(a) && isInput(b) : inputs.contains(a) && inputs.contains(b);
    }

    /** The lengths of block whose scales the instruction applies itself; empty if it takes no scales. */
    public List<Integer> scaleBlocks() {
        return scaleBlocks;
    }

    public Sum sum() {
        return sum;
    }

    /** The products in a step. */
    public int products() {
        return products;
    }

    /** The products in each group of a step. */
    public int group() {
        return group;
    }

    /** How far k moves for each bit of a product's place in the order of summation, lowest bit first. */
    public List<Integer> order() {
        return order;
    }

    /** The products after which that order starts again: one step or several. A short last span is filled with zeros. */
    public int span() {
        return 1 << order.size();
    }

    /** For each place in a span's order of summation, the k that is there. */
    public int[] positions() {
        int[] positions = new int[span()];
        for (int place = 1; place < positions.length; place++) {
            positions[place] = positions[place & (place - 1)] + order.get(Integer.numberOfTrailingZeros(place));
        }
        return positions;
    }

    /** The bits that are kept below the largest product's exponent. */
    public int alignmentBits() {
        return alignmentBits;
    }

    /** The same within a group that has a grid of its own. */
    public int groupBits() {
        return groupBits;
    }

    /** The bits that are kept below the exponent of c. */
    public int accumulatorBits() {
        return accumulatorBits;
    }

    /** How products are cut. */
    public Cut cut() {
        return cut;
    }

    /** How c and the sums of groups are cut. */
    public Cut join() {
        return join;
    }

    /** A c that lies more than so many bits below a grid above 2^−126 counts as zero. */
    public OptionalInt drop() {
        return drop;
    }

    /** The fraction bits to which a step's sum is floored before it is rounded. */
    public OptionalInt sumBits() {
        return sumBits;
    }

    /** Whether a step's sum is cut toward zero, and not rounded to nearest-even. */
    public boolean roundsTowardZero() {
        return roundsTowardZero;
    }

    /** The fraction bits that a step's result keeps. */
    public int resultBits() {
        return resultBits;
    }

    public Flush flush() {
        return flush;
    }

    /** The exponent of a c that is zero. */
    public int lowestExponent() {
        return lowestExponent;
    }

    /** Whether a product of 2^128 or more is infinite, whatever it is added to. */
    public boolean productsOverflow() {
        return productsOverflow;
    }

    /** The f32 bits of the NaN that it produces. */
    public int nanBits() {
        return nans.getFirst();
    }

    /** The NaN for an operand that is one, on a chip that tells NaNs apart. Such a chip also passes on a NaN in c. */
    public OptionalInt operandNanBits() {
        return nans.size() == 1 ? OptionalInt.empty() : OptionalInt.of(nans.getLast());
    }

    /** Models are equal if their definitions are, whatever their chips. */
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof MatrixModel that && definition().equals(that.definition());
    }

    @Override
    public int hashCode() {
        return definition().hashCode();
    }

    @Override
    public String toString() {
        return chip == null
                ? definition()
                : chip + " " + inputs + (scaleBlocks.isEmpty() ? "" : " scaled per " + scaleBlocks);
    }
}
