package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.FmaKernels.WIDE;
import static dev.fewbits.internal.vector.FmaKernels.WIDE_STRIDE;
import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.DOUBLES;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.HALF_FLOATS;
import static dev.fewbits.internal.vector.Lanes.HALF_INTS;
import static dev.fewbits.internal.vector.Lanes.INFINITY;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.SIGN;
import static jdk.incubator.vector.VectorOperators.ASHR;
import static jdk.incubator.vector.VectorOperators.D2F;
import static jdk.incubator.vector.VectorOperators.EQ;
import static jdk.incubator.vector.VectorOperators.F2D;
import static jdk.incubator.vector.VectorOperators.F2I;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.I2D;
import static jdk.incubator.vector.VectorOperators.I2F;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.LT;

import dev.fewbits.chips.MatrixModel;
import dev.fewbits.chips.MatrixModel.Cut;
import dev.fewbits.chips.MatrixModel.Sum;
import java.lang.invoke.MethodHandles;
import java.util.Arrays;
import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.LongVector;

/**
 * The template of every {@link ChipStepper}: the twin of ChipSteps for ordinary values. A step passes over its outputs a
 * few times: to find exponents, to choose the grid, to cut products and add them as integers, and to join those to c. An
 * exponent e is carried as the float 2^e, and a zero's as 0.
 */
final class ChipLoop implements ChipStepper {
    private static final MatrixModel MODEL = Specializer.planOf(MethodHandles.lookup(), MatrixModel.class);
    private static final int[] POSITIONS = MODEL.positions();
    private static final int SPAN = MODEL.span();
    private static final int STEP = MODEL.products();
    private static final int PART = ChipStepper.partSize(MODEL);
    private static final int PARTS = STEP / PART;
    private static final int STRIDE = ChipStepper.stride(MODEL);

    private static final boolean PAIRWISE = MODEL.sum() == Sum.PAIRWISE;
    private static final boolean BLOCKS = MODEL.sum() == Sum.BLOCKS;
    private static final boolean MERGED = MODEL.sum() == Sum.MERGED;
    private static final boolean OWN_GRIDS = MERGED || MODEL.sum() == Sum.GROUPED;
    private static final boolean CUTS_DOWN = MODEL.cut() == Cut.DOWN;
    private static final boolean COMPLEMENTS = MODEL.cut() == Cut.COMPLEMENT;
    private static final boolean JOINS_DOWN = MODEL.join() == Cut.DOWN;
    private static final boolean ROUNDS_TOWARD_ZERO = MODEL.roundsTowardZero();

    // Subtracting these from the bits of a float divides it by a power of two.
    private static final int BELOW_PRODUCTS = MODEL.alignmentBits() << 23;
    private static final int BELOW_C = MODEL.accumulatorBits() << 23;
    private static final int RECIPROCAL = 254 << 23;
    private static final int FINEST_GRID = 1 << 23;

    private static final float DROPPED_BELOW =
            MODEL.drop().isEmpty() ? 0 : Math.scalb(1f, -MODEL.drop().getAsInt());
    private static final long BELOW_SUM = (1L << (52 - MODEL.sumBits().orElse(52))) - 1;
    private static final int RESULT_BITS = MODEL.resultBits();
    private static final long BELOW_RESULT = (1L << (52 - RESULT_BITS)) - 1;
    private static final int INT_TERMS = BLOCKS ? 0 : OWN_GRIDS ? 1 : PARTS;
    private static final int FLOAT_TERMS = BLOCKS ? 1 + PARTS : 1;

    @Override
    public void run(Window rows, int height, Window panel, int spans, float[] c, int to, Scratch scratch) {
        for (int k = 0; k < spans * SPAN; k += SPAN) {
            for (int place = 0; place < SPAN; place += STEP) {
                if (PAIRWISE) {
                    int first = k + POSITIONS[place];
                    addPairs(
                            rows.values(),
                            rows.first() + first,
                            height,
                            panel.values(),
                            panel.first() + first * WIDE,
                            c,
                            to);
                } else {
                    step(rows, height, panel, k, place, c, to, scratch);
                }
            }
        }
    }

    private static void step(
            Window rows, int height, Window panel, int k, int place, float[] c, int to, Scratch scratch) {
        int size = height * WIDE;
        for (int part = 0; part < PARTS; part++) {
            int first = k + POSITIONS[place + part * PART];
            for (int row = 0; row < height; row += 2) {
                int start = rows.first() + row * WIDE_STRIDE + first;
                findTops(
                        rows.powers(),
                        start,
                        panel.powers(),
                        panel.first() + first * WIDE,
                        scratch.tops,
                        part * SIZE + row * WIDE);
            }
        }
        if (!OWN_GRIDS) {
            chooseGrids(scratch.tops, c, to, scratch.grids, size);
        }
        for (int part = 0; part < PARTS; part++) {
            int first = k + POSITIONS[place + part * PART];
            sumPart(rows, first, height, panel, part, scratch);
        }
        join(c, to, DROPPED_BELOW, scratch, 0, size);
        for (int term = 1; term < FLOAT_TERMS; term++) {
            join(scratch.terms, term * SIZE, 0, scratch, term * SIZE, size);
        }
        round(scratch.sums, scratch.terms, scratch.units, size);
        scale(scratch.units, scratch.grids, c, to, size);
    }

    private static void sumPart(Window rows, int first, int height, Window panel, int part, Scratch scratch) {
        int at = panel.first() + first * WIDE;
        if (BLOCKS) {
            // A block's products share their scales and have few digits, so f32 sums them exactly.
            Arrays.fill(scratch.terms, (1 + part) * SIZE, (2 + part) * SIZE, 0);
        }
        for (int row = 0; row < height; row += BLOCKS ? FmaKernels.WIDE_ROWS : 2) {
            int start = rows.first() + row * WIDE_STRIDE + first;
            int to = part * SIZE + row * WIDE;
            if (BLOCKS) {
                FmaKernels.wide(rows.values(), start, panel.values(), at, PART, scratch.terms, SIZE + to);
            } else if (CUTS_DOWN || COMPLEMENTS) {
                int[] grids = OWN_GRIDS ? scratch.tops : scratch.grids;
                sumAdjusted(
                        rows.values(), start, panel.values(), at, grids, OWN_GRIDS ? to : row * WIDE, scratch.sums, to);
            } else {
                int[] grids = OWN_GRIDS ? scratch.tops : scratch.grids;
                sumTruncated(
                        rows.values(), start, panel.values(), at, grids, OWN_GRIDS ? to : row * WIDE, scratch.sums, to);
            }
        }
    }

    private static void addPairs(float[] rows, int start, int height, float[] panel, int at, float[] c, int to) {
        for (int lane = 0; lane < WIDE; lane += COUNT) {
            FloatVector b0 = FloatVector.fromArray(FLOATS, panel, at + lane);
            FloatVector b1 = FloatVector.fromArray(FLOATS, panel, at + lane + 1 % STEP * STRIDE * WIDE);
            FloatVector b2 = FloatVector.fromArray(FLOATS, panel, at + lane + 2 % STEP * STRIDE * WIDE);
            FloatVector b3 = FloatVector.fromArray(FLOATS, panel, at + lane + 3 % STEP * STRIDE * WIDE);
            for (int row = 0; row < height; row++) {
                int a = start + row * WIDE_STRIDE;
                FloatVector sum = b0.mul(rows[a]);
                if (STEP > 1) {
                    sum = sum.add(b1.mul(rows[a + STRIDE]));
                }
                if (STEP > 2) {
                    sum = sum.add(b2.mul(rows[a + 2 * STRIDE]).add(b3.mul(rows[a + 3 * STRIDE])));
                }
                int i = to + row * WIDE + lane;
                FloatVector.fromArray(FLOATS, c, i).add(0f).add(sum).intoArray(c, i);
            }
        }
    }

    /** For two rows by two vectors. It leaves the grid of the part's products. */
    private static void findTops(float[] rows, int start, float[] panel, int at, int[] tops, int to) {
        IntVector top00 = IntVector.broadcast(INTS, FINEST_GRID + BELOW_PRODUCTS);
        IntVector top01 = top00;
        IntVector top10 = top00;
        IntVector top11 = top00;
        for (int i = 0; i < PART; i++) {
            FloatVector b0 = FloatVector.fromArray(FLOATS, panel, at + i * STRIDE * WIDE);
            FloatVector b1 = FloatVector.fromArray(FLOATS, panel, at + i * STRIDE * WIDE + COUNT);
            FloatVector a0 = FloatVector.broadcast(FLOATS, rows[start + i * STRIDE]);
            FloatVector a1 = FloatVector.broadcast(FLOATS, rows[start + WIDE_STRIDE + i * STRIDE]);
            top00 = a0.mul(b0).reinterpretAsInts().max(top00);
            top01 = a0.mul(b1).reinterpretAsInts().max(top01);
            top10 = a1.mul(b0).reinterpretAsInts().max(top10);
            top11 = a1.mul(b1).reinterpretAsInts().max(top11);
        }
        top00.sub(BELOW_PRODUCTS).intoArray(tops, to);
        top01.sub(BELOW_PRODUCTS).intoArray(tops, to + COUNT);
        top10.sub(BELOW_PRODUCTS).intoArray(tops, to + WIDE);
        top11.sub(BELOW_PRODUCTS).intoArray(tops, to + WIDE + COUNT);
    }

    private static void chooseGrids(int[] tops, float[] c, int from, int[] grids, int size) {
        for (int i = 0; i < size; i += COUNT) {
            FloatVector accumulator = FloatVector.fromArray(FLOATS, c, from + i);
            IntVector grid = IntVector.fromArray(INTS, tops, i);
            if (PARTS > 1) {
                grid = grid.max(IntVector.fromArray(INTS, tops, SIZE + i));
            }
            for (int part = 2; part < PARTS; part++) {
                grid = grid.max(IntVector.fromArray(INTS, tops, part * SIZE + i));
            }
            grid = accumulator.reinterpretAsInts().and(INFINITY).sub(BELOW_C).max(grid);
            if (COMPLEMENTS) {
                // With no term but zeros, a grid of zero makes the result zero.
                grid = grid.or(accumulator.reinterpretAsInts().and(SIGN)).blend(0, grid.compare(EQ, FINEST_GRID));
            }
            grid.intoArray(grids, i);
        }
    }

    /** For two rows by two vectors. Converting to an integer is the cut toward zero. */
    private static void sumTruncated(
            float[] rows, int start, float[] panel, int at, int[] grids, int from, int[] sums, int to) {
        IntVector mirror = IntVector.broadcast(INTS, RECIPROCAL);
        FloatVector perUnit00 =
                mirror.sub(IntVector.fromArray(INTS, grids, from)).reinterpretAsFloats();
        FloatVector perUnit01 =
                mirror.sub(IntVector.fromArray(INTS, grids, from + COUNT)).reinterpretAsFloats();
        FloatVector perUnit10 =
                mirror.sub(IntVector.fromArray(INTS, grids, from + WIDE)).reinterpretAsFloats();
        FloatVector perUnit11 = mirror.sub(IntVector.fromArray(INTS, grids, from + WIDE + COUNT))
                .reinterpretAsFloats();
        IntVector sum00 = IntVector.zero(INTS);
        IntVector sum01 = sum00;
        IntVector sum10 = sum00;
        IntVector sum11 = sum00;
        for (int i = 0; i < PART; i++) {
            FloatVector b0 = FloatVector.fromArray(FLOATS, panel, at + i * STRIDE * WIDE);
            FloatVector b1 = FloatVector.fromArray(FLOATS, panel, at + i * STRIDE * WIDE + COUNT);
            FloatVector a0 = FloatVector.broadcast(FLOATS, rows[start + i * STRIDE]);
            FloatVector a1 = FloatVector.broadcast(FLOATS, rows[start + WIDE_STRIDE + i * STRIDE]);
            sum00 = ((IntVector) a0.mul(b0).mul(perUnit00).convert(F2I, 0)).add(sum00);
            sum01 = ((IntVector) a0.mul(b1).mul(perUnit01).convert(F2I, 0)).add(sum01);
            sum10 = ((IntVector) a1.mul(b0).mul(perUnit10).convert(F2I, 0)).add(sum10);
            sum11 = ((IntVector) a1.mul(b1).mul(perUnit11).convert(F2I, 0)).add(sum11);
        }
        sum00.intoArray(sums, to);
        sum01.intoArray(sums, to + COUNT);
        sum10.intoArray(sums, to + WIDE);
        sum11.intoArray(sums, to + WIDE + COUNT);
    }

    /** As {@link #sumTruncated}, for the cuts under which some products then lose one unit. */
    private static void sumAdjusted(
            float[] rows, int start, float[] panel, int at, int[] grids, int from, int[] sums, int to) {
        for (int vector = 0; vector < 4; vector++) {
            IntVector grid = IntVector.fromArray(INTS, grids, from + vector * COUNT);
            FloatVector perUnit =
                    IntVector.broadcast(INTS, RECIPROCAL).sub(grid).reinterpretAsFloats();
            IntVector sum = IntVector.zero(INTS);
            for (int i = 0; i < PART; i++) {
                FloatVector product = FloatVector.fromArray(
                                FLOATS, panel, at + i * STRIDE * WIDE + (vector & 1) * COUNT)
                        .mul(rows[start + (vector >> 1) * WIDE_STRIDE + i * STRIDE]);
                FloatVector units = product.mul(perUnit);
                IntVector whole = (IntVector) units.convert(F2I, 0);
                // The units of a tiny product underflow, so it is compared as it is. Adding 0 turns −0 into +0.
                FloatVector negativeIfLosing = COMPLEMENTS
                        ? units
                        : product.sub(whole.convert(I2F, 0).mul(grid.reinterpretAsFloats()))
                                .add(0f);
                sum = whole.add(negativeIfLosing.reinterpretAsInts().lanewise(ASHR, 31))
                        .add(sum);
            }
            sum.intoArray(sums, to + vector * COUNT);
        }
    }

    /**
     * Turns floats into terms that are whole units of the grid; from 2^23 on they are whole already. Where groups have
     * grids of their own, it also chooses the step's, and leaves their total on it as the first sum.
     */
    private static void join(float[] floats, int from, float droppedBelow, Scratch scratch, int to, int size) {
        int[] tops = scratch.tops;
        int[] sums = scratch.sums;
        int[] grids = scratch.grids;
        float[] terms = scratch.terms;
        for (int i = 0; i < size; i += COUNT) {
            FloatVector value = FloatVector.fromArray(FLOATS, floats, from + i);
            IntVector grid = IntVector.fromArray(INTS, OWN_GRIDS ? tops : grids, i);
            if (OWN_GRIDS) {
                IntVector first = grid;
                IntVector last = IntVector.fromArray(INTS, tops, (PARTS - 1) * SIZE + i);
                IntVector coarsest = first.max(last);
                grid = value.reinterpretAsInts().and(INFINITY).sub(BELOW_C).max(coarsest);
                grid.intoArray(grids, i);
                IntVector meeting = MERGED ? coarsest : grid;
                IntVector total = IntVector.fromArray(INTS, sums, i)
                        .lanewise(ASHR, meeting.sub(first).lanewise(LSHR, 23).min(31));
                if (PARTS > 1) {
                    total = IntVector.fromArray(INTS, sums, SIZE + i)
                            .lanewise(ASHR, meeting.sub(last).lanewise(LSHR, 23).min(31))
                            .add(total);
                }
                if (MERGED) {
                    total = total.lanewise(
                            ASHR, grid.sub(meeting).lanewise(LSHR, 23).min(31));
                }
                total.intoArray(sums, i);
            }
            FloatVector units =
                    value.mul(IntVector.broadcast(INTS, RECIPROCAL).sub(grid).reinterpretAsFloats());
            FloatVector magnitude = units.abs();
            FloatVector whole = magnitude.blend(magnitude.add(0x1p23f).sub(0x1p23f), magnitude.compare(LT, 0x1p23f));
            if (!JOINS_DOWN) {
                whole = whole.blend(whole.sub(1), whole.compare(GT, magnitude));
            }
            whole = units.reinterpretAsInts()
                    .and(SIGN)
                    .or(whole.reinterpretAsInts())
                    .reinterpretAsFloats();
            if (JOINS_DOWN) {
                whole = whole.blend(whole.sub(1), whole.compare(GT, units));
            }
            if (DROPPED_BELOW > 0) {
                whole = whole.blend(0, magnitude.compare(LT, droppedBelow));
            }
            whole.intoArray(terms, to + i);
        }
    }

    /** Adds the terms in double, where the cuts are masks on sign and magnitude. */
    private static void round(int[] sums, float[] terms, float[] units, int size) {
        for (int i = 0; i < size; i += COUNT / 2) {
            DoubleVector total =
                    (DoubleVector) FloatVector.fromArray(HALF_FLOATS, terms, i).convertShape(F2D, DOUBLES, 0);
            for (int term = 1; term < FLOAT_TERMS; term++) {
                total = total.add(FloatVector.fromArray(HALF_FLOATS, terms, term * SIZE + i)
                        .convertShape(F2D, DOUBLES, 0));
            }
            if (INT_TERMS > 0) {
                total = total.add(IntVector.fromArray(HALF_INTS, sums, i).convertShape(I2D, DOUBLES, 0));
            }
            for (int term = 1; term < INT_TERMS; term++) {
                total = total.add(
                        IntVector.fromArray(HALF_INTS, sums, term * SIZE + i).convertShape(I2D, DOUBLES, 0));
            }
            LongVector bits = total.reinterpretAsLongs();
            if (BELOW_SUM != 0) {
                bits = bits.add(bits.lanewise(LSHR, 63).neg().and(BELOW_SUM)).and(~BELOW_SUM);
            }
            if (ROUNDS_TOWARD_ZERO) {
                bits = bits.and(~BELOW_RESULT);
            } else if (RESULT_BITS < 23) {
                bits = bits.add(bits.lanewise(LSHR, 52 - RESULT_BITS).and(1))
                        .add(BELOW_RESULT / 2)
                        .and(~BELOW_RESULT);
            }
            // A whole vector, whose empty half the next one covers: storing half of one makes other loops allocate.
            Lanes.FLOAT_CLASS.cast(bits.reinterpretAsDoubles().convert(D2F, 0)).intoArray(units, i);
        }
    }

    private static void scale(float[] units, int[] grids, float[] c, int to, int size) {
        for (int i = 0; i < size; i += COUNT) {
            FloatVector.fromArray(FLOATS, units, i)
                    .mul(IntVector.fromArray(INTS, grids, i).reinterpretAsFloats())
                    .add(0f)
                    .intoArray(c, to + i);
        }
    }
}
