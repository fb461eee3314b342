package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.DOUBLES;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.INFINITY;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.SIGN;
import static jdk.incubator.vector.VectorOperators.ASHR;
import static jdk.incubator.vector.VectorOperators.EQ;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.LT;

import dev.fewbits.chips.MatrixModel;
import dev.fewbits.chips.MatrixModel.Cut;
import dev.fewbits.chips.MatrixModel.Sum;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * The twin of ChipSteps for ordinary values. A step finds its largest exponent, chooses a grid, cuts the products to whole
 * units of that and adds them as integers, and joins c in double. An exponent e is carried as the float 2^e, and a zero's
 * as 0, so that subtracting from its bits divides it.
 */
record ChipLoop(MatrixModel model) implements Loops.Plan {
    static final int WIDTH = FmaLoop.WIDE.width();
    static final int STRIDE = FmaLoop.WIDE.stride();

    private static final int FINEST_GRID = 1 << 23;

    /** Values, their exponents, and the index of a span's first. */
    static final class Window {
        final float[] values;
        final float[] powers;
        final int first;

        Window(float[] values, float[] powers, int first) {
            this.values = values;
            this.powers = powers;
            this.first = first;
        }
    }

    interface Steps {
        /** Runs over {@code count} products, which are whole spans, for rows whose accumulators start at {@code to}. */
        int run(int count, Window rows, int height, Window panel, float[] c, int to);
    }

    /** The products that are summed together in an int, or as an exact block. */
    private static int partSize(MatrixModel model) {
        return switch (model.sum()) {
            case DIRECT -> Math.min(model.products(), room(model));
            case PAIRWISE -> 1;
            default -> model.group();
        };
    }

    /** How many cut products an int holds. Each is below 4 times its exponent, or 16 times under scales with fractions. */
    private static int room(MatrixModel model) {
        return (1 << 30)
                >> Math.min(model.alignmentBits() + (model.scaleBlocks().contains(16) ? 3 : 1), 31);
    }

    /** Whether the loop covers a model. It covers every known chip's; the scalar definition does the rest. */
    static boolean covers(MatrixModel model) {
        int[] positions = model.positions();
        boolean fits = switch (model.sum()) {
            case DIRECT -> room(model) > 0;
            case GROUPED, MERGED ->
                model.products() <= Math.min(room(model), 2 * model.group())
                        && model.join() == Cut.DOWN
                        && model.groupBits() == model.alignmentBits();
            case BLOCKS -> true;
            case PAIRWISE -> model.products() <= 4;
        };
        // Otherwise steps of zeros could shrink c until it is no longer ordinary.
        boolean zerosAreNeutral = model.cut() != Cut.COMPLEMENT
                || (!model.roundsTowardZero()
                        && model.sumBits().isEmpty()
                        && model.products() <= Math.scalb(1.0, model.accumulatorBits() - 25)
                        && model.accumulatorBits() <= 30);
        return fits
                && zerosAreNeutral
                && IntStream.range(1, partSize(model)).allMatch(i -> positions[i] == i * positions[1]);
    }

    @Override
    public Value write(Code code, Value count) {
        Operand rows = new Operand(code.parameter());
        Value height = code.parameter();
        Operand panel = new Operand(code.parameter());
        Value c = code.parameter();
        Value to = code.parameter();
        code.repeat(
                count,
                model.products(),
                place -> code.repeat(height.times(WIDTH), COUNT, output -> {
                    Value row =
                            rows.first.plus(output.over(WIDTH).times(STRIDE)).kept();
                    Value lane = panel.first.plus(output.and(WIDTH - 1)).kept();
                    new Step(model, rows.at(row), panel.at(lane), place).write(c, to.plus(output));
                }));
        return count;
    }

    private record Operand(Value values, Value powers, Value first) {
        Operand(Value window) {
            this(
                    window.field(float[].class, "values"),
                    window.field(float[].class, "powers"),
                    window.field(int.class, "first"));
        }

        Operand at(Value start) {
            return new Operand(values, powers, start);
        }
    }

    /** One step for one vector of outputs. */
    private record Step(MatrixModel model, Operand row, Operand panel, Value place) {
        void write(Value c, Value at) {
            Vec start = c.load(at);
            if (model.sum() == Sum.PAIRWISE) {
                start.add(0).add(pairs(0, model.products())).store(c, at);
                return;
            }
            Vec ownGrid = start.bits().and(INFINITY).sub(model.accumulatorBits() << 23);
            List<Vec> totals = new ArrayList<>();
            Vec grid = model.sum() == Sum.GROUPED || model.sum() == Sum.MERGED
                    ? sumGroups(ownGrid, totals)
                    : sumOnOneGrid(ownGrid, start, totals);
            Vec joined = whole(start, grid);
            if (model.drop().isPresent()) {
                int least = Float.floatToRawIntBits(Math.scalb(1f, -model.drop().getAsInt()));
                joined = joined.blend(0, start.mul(perUnit(grid)).magnitude().is(LT, least));
            }
            List<Vec> terms = joined.toDoubles();
            List<Vec> units = grid.floats().toDoubles();
            for (int half = 0; half < 2; half++) {
                Vec total = round(totals.get(half).add(terms.get(half))).mul(units.get(half));
                total.convert(Lanes.HALF_FLOATS).add(0).store(c, at.plus(half * COUNT / 2));
            }
        }

        /** The k of a product of this step. */
        private Value position(Value number) {
            Value inSpan = place.and(model.span() - 1).plus(number);
            return place.and(-model.span())
                    .plus(place.code.constant(int[].class, model.positions()).at(inSpan))
                    .kept();
        }

        private Vec product(Value left, Value right, Value k) {
            return right.load(panel.first.plus(k.times(WIDTH)))
                    .mul(left.at(row.first.plus(k)).broadcast(FLOATS));
        }

        private Vec pairs(int first, int count) {
            return count == 1
                    ? product(row.values, panel.values, position(place.code.of(first)))
                    : pairs(first, count / 2).add(pairs(first + count / 2, count / 2));
        }

        /** Visits the k of the part that starts with this product. */
        private void forEachK(Value part, Consumer<Value> action) {
            int size = partSize(model);
            Value first = position(part);
            place.code.repeat(
                    place.code.of(size),
                    1,
                    i -> action.accept(first.plus(i.times(size == 1 ? 1 : model.positions()[1]))));
        }

        private void forEachPart(Consumer<Value> action) {
            place.code.repeat(place.code.of(model.products()), partSize(model), action);
        }

        private Vec lowestTop() {
            return place.code
                    .broadcast(INTS, FINEST_GRID + (model.alignmentBits() << 23))
                    .variable();
        }

        private void raise(Vec top, Value part) {
            forEachK(
                    part,
                    k -> top.set(product(row.powers, panel.powers, k).bits().max(top)));
        }

        /** Leaves both halves of the products' total, and returns the grid. */
        private Vec sumOnOneGrid(Vec ownGrid, Vec start, List<Vec> totals) {
            Vec top = lowestTop();
            forEachPart(part -> raise(top, part));
            Vec coarsest = top.sub(model.alignmentBits() << 23).max(ownGrid);
            // Under this cut the grid has the sign of c. With no term but zeros, a grid of zero makes the result zero.
            Vec grid = model.cut() == Cut.COMPLEMENT
                    ? coarsest.or(start.bits().and(SIGN)).blend(0, coarsest.is(EQ, FINEST_GRID))
                    : coarsest;
            totals.add(place.code.broadcast(DOUBLES, 0).variable());
            totals.add(place.code.broadcast(DOUBLES, 0).variable());
            forEachPart(part -> {
                List<Vec> halves =
                        (model.sum() == Sum.BLOCKS ? whole(blockSum(part), grid) : cutSum(part, grid)).toDoubles();
                totals.getFirst().set(halves.getFirst().add(totals.getFirst()));
                totals.getLast().set(halves.getLast().add(totals.getLast()));
            });
            return grid;
        }

        /** The same where each of one or two groups is summed on a grid of its own first. */
        private Vec sumGroups(Vec ownGrid, List<Vec> totals) {
            List<Vec> grids = new ArrayList<>();
            List<Vec> sums = new ArrayList<>();
            for (int part = 0; part < model.products(); part += model.group()) {
                Vec top = lowestTop();
                raise(top, place.code.of(part));
                grids.add(top.sub(model.alignmentBits() << 23));
            }
            for (Vec own : grids) {
                sums.add(cutSum(place.code.of(sums.size() * model.group()), own));
            }
            Vec coarsest = grids.stream().reduce(Vec::max).orElseThrow();
            Vec grid = coarsest.max(ownGrid);
            Vec meeting = model.sum() == Sum.MERGED && sums.size() > 1 ? coarsest : grid;
            Vec total = regrid(sums.getFirst(), grids.getFirst(), meeting);
            total = sums.size() > 1 ? total.add(regrid(sums.getLast(), grids.getLast(), meeting)) : total;
            totals.addAll((meeting.equals(grid) ? total : regrid(total, meeting, grid)).toDoubles());
            return grid;
        }

        private static Vec regrid(Vec units, Vec from, Vec to) {
            return units.apply(ASHR, to.sub(from).apply(LSHR, 23).min(31));
        }

        private static Vec perUnit(Vec grid) {
            return grid.code.broadcast(INTS, Lanes.RECIPROCAL).sub(grid).floats();
        }

        /** A block's products share their scales and have few digits, so f32 sums them exactly. */
        private Vec blockSum(Value part) {
            Vec sum = place.code.broadcast(FLOATS, 0).variable();
            forEachK(part, k -> sum.set(product(row.values, panel.values, k).add(sum)));
            return sum;
        }

        /** Converting to an integer is the cut toward zero. Under the other cuts some products then lose one unit. */
        private Vec cutSum(Value part, Vec grid) {
            Vec perUnit = perUnit(grid);
            Vec sum = place.code.broadcast(INTS, 0).variable();
            forEachK(part, k -> {
                Vec product = product(row.values, panel.values, k);
                Vec units = product.mul(perUnit);
                Vec cut = units.convert(INTS);
                if (model.cut() == Cut.COMPLEMENT) {
                    cut = cut.add(units.bits().apply(ASHR, 31));
                } else if (model.cut() == Cut.DOWN) {
                    // The units of a tiny product underflow, so it is compared as it is. Adding 0 turns −0 into +0.
                    cut = cut.add(product.sub(cut.convert(FLOATS).mul(grid))
                            .add(0)
                            .bits()
                            .apply(ASHR, 31));
                }
                sum.set(cut.add(sum));
            });
            return sum;
        }

        /** A float in whole units of the grid. From 2^23 on they are whole already. */
        private Vec whole(Vec value, Vec grid) {
            Vec units = value.mul(perUnit(grid));
            Vec size = units.magnitude().floats();
            Vec whole = size.blend(size.add(0x1p23).sub(0x1p23), size.is(LT, 0x1p23));
            whole = model.join() == Cut.DOWN ? whole : whole.blend(whole.sub(1), whole.is(GT, size));
            whole = units.bits().and(SIGN).or(whole).floats();
            return model.join() == Cut.DOWN ? whole.blend(whole.sub(1), whole.is(GT, units)) : whole;
        }

        /** In double, the cuts are masks on sign and magnitude. */
        private Vec round(Vec total) {
            Vec bits = total.as(Lanes.LONGS);
            if (model.sumBits().isPresent()) {
                double unit = Math.scalb(1.0, 52 - model.sumBits().getAsInt());
                bits = bits.add(place.code
                                .broadcast(Lanes.LONGS, 0)
                                .sub(bits.apply(LSHR, 63))
                                .and(unit - 1))
                        .and(-unit);
            }
            int dropped = 52 - model.resultBits();
            double unit = Math.scalb(1.0, dropped);
            if (model.roundsTowardZero()) {
                bits = bits.and(-unit);
            } else if (model.resultBits() < 23) {
                bits = bits.add(bits.apply(LSHR, dropped).and(1))
                        .add(unit / 2 - 1)
                        .and(-unit);
            }
            return bits.as(DOUBLES);
        }
    }
}
