package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.INFINITY;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.SIGN;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.LT;

import dev.fewbits.formats.Codebook;
import dev.fewbits.formats.FloatFormat.Specials;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.rule.ElementRule;
import dev.fewbits.internal.vector.Encoding.Scaling;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import java.util.Arrays;
import java.util.Objects;

/** Writes the twin of {@link ElementRule} into a loop, for all values up to {@link Encoding#largestUsual}. */
final class Rounder {
    /** What a loop returns if it met a value that only the scalar definition handles. */
    static final int UNUSUAL = -1;

    private static final Scaling UNSCALED = new Scaling(true, ZeroPoint.NONE, false, Formats.F32, false, 0, 0, 0);

    private final Code code;
    private final Encoding encoding;
    private final Format format;
    private final Grid grid;
    private final Scaling scaling;
    private final boolean shiftsRounded;
    private final Vec largest;
    private final Value clipped;

    /** A value in units of its scale, and bits that have the sign of its element. */
    record Scaled(Vec value, Vec size, Vec signed, LaneScales scales) {}

    Rounder(Code code, Encoding encoding) {
        this.code = code;
        this.encoding = encoding;
        format = encoding.format();
        grid = new Grid(format);
        scaling = Objects.requireNonNullElse(encoding.scaling(), UNSCALED);
        shiftsRounded = scaling.zeroPoint() == ZeroPoint.INT && !scaling.shiftsFirst();
        largest = code.broadcast(INTS, 0).variable();
        clipped = code.of(0).kept();
    }

    /** {@link #UNUSUAL}, or the number of values that {@link #countClipped} found. */
    Value outcome() {
        code.returnIf(largest.is(GT, encoding.largestUsual()).count(), code.of(UNUSUAL));
        return clipped;
    }

    Scaled scale(Vec value, LaneScales scales) {
        Vec x = scaling.zeroPoint() == ZeroPoint.FLOAT ? work(value.sub(scales.offset())) : value;
        if (encoding.scaling() != null) {
            x = scaling.multiplies() ? x.mul(scales.factor()) : x.div(scales.factor());
        }
        Vec signed = x.bits();
        x = work(x);
        x = scaling.zeroPoint() == ZeroPoint.INT && scaling.shiftsFirst() ? work(x.add(scales.zero())) : x;
        Vec size = x.magnitude();
        largest.set(size.max(largest));
        signed = scaling.dropsNegativeZero() ? x.add(0).bits() : grid.isFloat ? signed : x.bits();
        return new Scaled(x, size, signed, scales);
    }

    /** Eager PyTorch rounds each step. This loses the sign of a zero. */
    private Vec work(Vec x) {
        if (scaling.working().bits() == Float.SIZE) {
            return x;
        }
        Grid working = new Grid(scaling.working());
        largest.set(x.magnitude().max(largest));
        Vec rounder = x.bits().and(INFINITY).max(working.minNormal).add((working.dropped << 23) + (1 << 22));
        return x.add(rounder).sub(rounder);
    }

    void countClipped(Scaled x) {
        float below = scaling.clipsBelow() - scaling.origin();
        float above = scaling.clipsAbove() - scaling.origin();
        if (grid.isFloat) {
            clipped.set(
                    clipped.plus(x.size.is(GT, Float.floatToRawIntBits(above)).count()));
            return;
        }
        Vec lowest = code.broadcast(FLOATS, below);
        Vec highest = code.broadcast(FLOATS, above);
        clipped.set(clipped.plus(x.value
                .is(LT, shiftsRounded ? lowest.sub(x.scales.zero()) : lowest)
                .count()));
        clipped.set(clipped.plus(x.value
                .is(GT, shiftsRounded ? highest.sub(x.scales.zero()) : highest)
                .count()));
    }

    /** The codes, in the low bits of each lane. */
    Vec code(Scaled x) {
        if (format instanceof IntFormat integers) {
            return steps(x).sub(Float.floatToRawIntBits(integerRounder()) - (int) scaling.origin() - integers.bias());
        }
        if (format instanceof Codebook table) {
            return rank(x, table).lookUp(Arrays.copyOf(table.ascendingCodes(), 1 << format.bits()));
        }
        int signBit = 1 << (format.bits() - 1);
        Vec size = onGrid(x);
        Vec sum = grid.rounder(size, true).add(size).bits();
        Vec sign = x.signed.apply(LSHR, Integer.SIZE - format.bits()).and(signBit);
        return sum.or(grid.specials == Specials.FNUZ ? sign.and(sum.add(signBit - 1)) : sign);
    }

    /** What the codes decode to. A zero may have either sign. */
    Vec roundTrip(Scaled x) {
        return x.scales.decode(element(x), format, scaling.zeroPoint());
    }

    private Vec element(Scaled x) {
        if (format instanceof IntFormat) {
            return steps(x).floats().sub(integerRounder() - scaling.origin());
        }
        if (format instanceof Codebook table) {
            int[] values = Arrays.copyOf(table.ascendingCodes(), 1 << format.bits());
            Arrays.setAll(values, rank -> Float.floatToRawIntBits((float) format.decode(values[rank])));
            return rank(x, table).lookUp(values).floats();
        }
        Vec size = onGrid(x);
        Vec rounder = grid.rounder(size, false);
        Vec element = rounder.add(size).sub(rounder);
        if (encoding.overflowsByRounding()) {
            element = element.blend(Float.POSITIVE_INFINITY, element.is(GT, format.max()));
        }
        return x.signed.and(SIGN).or(element).floats();
    }

    private float integerRounder() {
        return 0x1.8p23f * (float) format.minPositive();
    }

    /** The bits of {@link #integerRounder} plus the element. They rise with it, so clamping them saturates. */
    private Vec steps(Scaled x) {
        boolean isNearest = encoding.rounding() == Rounding.NEAREST_EVEN;
        Vec sum = (isNearest ? x.value : x.signed.and(SIGN).or(onGrid(x)).floats()).add(integerRounder());
        int zero = Float.floatToRawIntBits(integerRounder()) - (int) scaling.origin();
        return (shiftsRounded ? sum.add(x.scales.zero()) : sum)
                .bits()
                .max(zero + format.min() / format.minPositive())
                .min(zero + format.max() / format.minPositive());
    }

    /** The number of boundaries below the value, by bisection. */
    private Vec rank(Scaled x, Codebook table) {
        float[] boundaries = table.boundaries();
        Vec rank = code.broadcast(INTS, 0);
        for (int level = 0; level < format.bits(); level++) {
            int width = 1 << (format.bits() - level);
            int[] middles = new int[1 << level];
            for (int part = 0; part < middles.length; part++) {
                int middle = part * width + width / 2 - 1;
                middles[part] = middle < boundaries.length ? Float.floatToRawIntBits(boundaries[middle]) : INFINITY;
            }
            Vec.Mask isAbove = x.value.is(GT, rank.lookUp(middles));
            rank = rank.add(rank);
            rank = rank.blend(rank.add(1), isAbove);
        }
        return rank;
    }

    /** The magnitude's bits. Every mode but nearest-even has moved it to where rounding to nearest leaves it alone. */
    private Vec onGrid(Scaled x) {
        Vec size = x.size.min(encoding.ceiling());
        if (encoding.rounding() == Rounding.NEAREST_EVEN) {
            return size;
        }
        Vec rounder = grid.isFloat
                ? size.and(INFINITY).max(grid.minNormal).add(grid.dropped << 23).floats()
                : code.broadcast(FLOATS, 0x1p23 * format.minPositive());
        Vec step = rounder.mul(0x1p-23);
        Vec lower = rounder.add(size).sub(rounder);
        lower = lower.blend(lower.sub(step), lower.is(GT, size));
        Vec.Mask away = size.floats().sub(lower).mul(0x1p24).is(GT, threshold(x).mul(step));
        return lower.blend(lower.add(step), away).bits();
    }

    /** How far from the lower neighbour, in 2^-24 of a step, a magnitude may be and still go there. */
    private Vec threshold(Scaled x) {
        return switch (encoding.rounding()) {
            case STOCHASTIC -> x.scales.draw();
            case NEAREST_AWAY -> code.broadcast(FLOATS, Math.nextDown(0x1p23f));
            case UP -> code.broadcast(FLOATS, 0x1p24).blend(0, x.value.is(GT, 0));
            case DOWN -> code.broadcast(FLOATS, 0x1p24).blend(0, x.value.is(LT, 0));
            default -> code.broadcast(FLOATS, 0x1p24);
        };
    }
}
