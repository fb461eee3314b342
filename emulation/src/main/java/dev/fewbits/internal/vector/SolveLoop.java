package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.INFINITY;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.SIGN;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.NE;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.internal.cpu.BandScales;
import dev.fewbits.internal.cpu.ScaleSolver;
import dev.fewbits.internal.rule.ResolvedScheme;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The twin of {@link ScaleSolver} for blocks of ordinary size, where no guard or quirk applies. */
final class SolveLoop implements Loops.Plan {
    interface Solve {
        /** Leaves the bits of each block's amax or range in {@code extents}. Returns 0 if all lie within the bounds. */
        int run(
                int blocks,
                BandScales band,
                int[] extents,
                int lowest,
                int highest,
                float tensorScale,
                float tensorFactor);
    }

    private final ResolvedScheme resolved;
    private final ScaleRule rule;

    SolveLoop(ResolvedScheme resolved) {
        this.resolved = resolved;
        rule = resolved.rule;
    }

    @Override
    public Value write(Code code, Value blocks) {
        Value band = code.parameter();
        Value extents = code.parameter();
        Vec lowest = code.parameter().broadcast(INTS);
        Vec highest = code.parameter().broadcast(INTS);
        Vec tensorScale = code.parameter().broadcast(FLOATS);
        Vec tensorFactor = code.parameter().broadcast(FLOATS);
        Value unusual = code.of(0).kept();
        code.repeat(blocks, COUNT, i -> {
            Vec extent = band.field(int[].class, "high").load(i);
            Vec low = extent;
            if (resolved.zeroPoint != ZeroPoint.NONE) {
                boolean holdsZero = resolved.zeroPoint == ZeroPoint.INT;
                low = band.field(int[].class, "negatedLow").load(i).xor(code.broadcast(INTS, -1));
                low = (holdsZero ? low.min(0) : low).key().floats();
                extent = work((holdsZero ? extent.max(0) : extent)
                                .key()
                                .floats()
                                .sub(low))
                        .magnitude();
            }
            extent = extent.max(Float.floatToRawIntBits(rule.minAmax()));
            extent.store(extents, i);
            unusual.set(
                    unusual.plus(extent.max(lowest).min(highest).is(NE, extent).count()));
            Vec scale = resolved.givesPowersOfTwo
                    ? powerOfTwo(extent, band, i)
                    : quotient(extent.floats(), tensorScale, tensorFactor, band, i);
            scale.store(band.field(float[].class, "scale"), i);
            if (resolved.zeroPoint != ZeroPoint.NONE) {
                zero(low, scale).store(band.field(float[].class, "zero"), i);
            }
        });
        return unusual;
    }

    private Vec powerOfTwo(Vec extent, Value band, Value i) {
        // This carries into the exponent field exactly when the rule doubles the scale.
        int addend = Float.floatToRawIntBits(2) - Float.floatToRawIntBits(resolved.doublesFrom);
        Vec scale = extent.add(addend - (Math.getExponent(rule.max()) << 23)).and(INFINITY);
        scale.apply(LSHR, 23).store(band.field(int[].class, "codes"), i);
        i.code.broadcast(INTS, Lanes.RECIPROCAL).sub(scale).store(band.field(float[].class, "factor"), i);
        return scale.floats();
    }

    private Vec quotient(Vec extent, Vec tensorScale, Vec tensorFactor, Value band, Value i) {
        Vec exact = work(extent.div(i.code.broadcast(FLOATS, resolved.divisor)));
        if (rule.isTwoLevel()) {
            exact = resolved.tensorScaleDivides ? exact.mul(tensorScale) : exact.div(tensorScale);
        }
        Vec stored = exact.bits().max(Float.floatToRawIntBits(resolved.floor));
        Vec codes = stored;
        if (rule.scaleFormat().bits() < Float.SIZE) {
            Vec size = stored.min(ceiling(rule.scaleFormat()));
            Vec rounder = new Grid(rule.scaleFormat()).rounder(size, true);
            Vec sum = rounder.add(size);
            codes = sum.bits().and(0xFFFF);
            stored = sum.sub(rounder);
        }
        codes.store(band.field(int[].class, "codes"), i);
        Vec scale = stored.floats();
        if (rule.isTwoLevel()) {
            scale = resolved.tensorScaleDivides ? scale.div(tensorScale) : scale.mul(tensorScale);
        }
        Vec factor = scale;
        if (resolved.multiplies) {
            factor = rule.application() == ScaleRule.Application.RATIO
                    ? i.code.broadcast(FLOATS, rule.max()).div(extent)
                    : tensorFactor.div(stored);
            factor = round(factor, resolved.working);
        }
        factor.store(band.field(float[].class, "factor"), i);
        return scale;
    }

    private Vec zero(Vec low, Vec scale) {
        if (resolved.zeroPoint == ZeroPoint.FLOAT) {
            return round(work(scale.mul((resolved.divisor + 1) / 2).add(low)), rule.scaleFormat());
        }
        Format element = resolved.element;
        Vec steps = work(low.div(scale).magnitude().floats());
        steps = resolved.shiftsFirst ? work(steps.add(element.min())) : steps;
        return steps.add(0x1.8p23)
                .sub(0x1.8p23)
                .add(resolved.shiftsFirst ? 0 : element.min())
                .min(element.max());
    }

    private Vec work(Vec value) {
        return round(value, resolved.scaleWorking);
    }

    /** To nearest, saturating. */
    private static Vec round(Vec value, FloatFormat format) {
        if (format.bits() == Float.SIZE) {
            return value;
        }
        Vec size = value.magnitude().min(ceiling(format));
        Vec rounder = new Grid(format).rounder(size, false);
        return value.bits().and(SIGN).or(rounder.add(size).sub(rounder)).floats();
    }

    private static int ceiling(FloatFormat format) {
        return Float.floatToRawIntBits((float) Math.min(format.max(), Grid.LARGEST_ROUNDED));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof SolveLoop that && numbers().equals(that.numbers());
    }

    @Override
    public int hashCode() {
        return numbers().hashCode();
    }

    /** All that the loop is written from. Schemes that differ in a seed or a tensor's amax share it. */
    private List<Object> numbers() {
        return List.of(
                resolved.element,
                resolved.zeroPoint,
                resolved.shiftsFirst,
                resolved.scaleWorking,
                resolved.working,
                resolved.doublesFrom,
                resolved.floor,
                resolved.tensorScaleDivides,
                rule.scaleFormat(),
                rule.isTwoLevel(),
                rule.application(),
                rule.max(),
                rule.minAmax());
    }
}
