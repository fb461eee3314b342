package dev.fewbits.noise;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.internal.rule.ElementRule;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The expected noise of a block whose scale follows from its extremes. Given those, the other values are independent
 * draws from the distribution cut off at them. The scales come from the scheme itself, so no rule is stated twice.
 */
final class BlockNoise {
    /** Making a scheme costs as much as an integration, and a report asks about the same few for every tensor. */
    private static final Map<Scheme, Scheme> BY_ROW = Collections.synchronizedMap(new WeakHashMap<>());

    private final Mesh mesh;
    private final Scheme scheme;
    private final ErrorCurve curve;
    private final ZeroPoint zeroPoint;

    BlockNoise(Mesh mesh, Scheme scheme) {
        this.mesh = mesh;
        this.scheme = BY_ROW.computeIfAbsent(scheme, _ -> scheme.with(Granularity.ROW));
        curve = new ErrorCurve(scheme.format(), scheme.rounding());
        zeroPoint = scheme.scaleRule().zeroPoint();
    }

    /** The mean squared error in blocks of {@code count} values, of a tensor whose largest magnitude is {@code amax}. */
    double perElement(List<Extremes> points, double count, double amax) {
        Scales scales = scalesOf(points, amax);
        double noise = 0;
        Lattice lattice = null;
        for (int i = 0; i < points.size(); i++) {
            Extremes point = points.get(i);
            lattice = lattice(scales, i, lattice);
            double ends = point.spread() == 0
                    ? lattice.squaredError(point.low()) + lattice.squaredError(point.high())
                    : lattice.meanSquaredError(point.low() - point.spread(), point.low() + point.spread())
                            + lattice.meanSquaredError(point.high() - point.spread(), point.high() + point.spread());
            // Without a zero point only one of the two ends is a value of the block.
            double atEnds = Math.min(zeroPoint == ZeroPoint.NONE ? 1 : 2, count);
            double between = mesh.above(point.low()) - mesh.above(point.high());
            double inner = between > 0 ? lattice.noiseBetween(point.low(), point.high()) / between : 0;
            noise += point.probability() * (atEnds * ends / 2 + (count - atEnds) * inner);
        }
        return noise / count;
    }

    private Scales scalesOf(List<Extremes> points, double amax) {
        float[] probes = new float[2 * points.size() + 2];
        for (int i = 0; i < points.size(); i++) {
            probes[2 * i] = finite(points.get(i).low());
            probes[2 * i + 1] = finite(points.get(i).high());
        }
        probes[probes.length - 1] = finite(amax);
        return scheme.quantize(Tensor.of(probes, points.size() + 1, 2)).scales();
    }

    static float finite(double value) {
        return Math.clamp((float) value, -Float.MAX_VALUE, Float.MAX_VALUE);
    }

    private Lattice lattice(Scales scales, int block, @Nullable Lattice previous) {
        ElementRule rule = new ElementRule(scheme, scales.tensorScale().orElse(1f));
        double scale = rule.scale((float) scales.multipliers().get(block));
        double zero = scales.zeroPoints().map(zeros -> zeros.get(block)).orElse(0.0);
        double origin = zeroPoint == ZeroPoint.INT ? zero : rule.resolved.middle;
        double offset = zeroPoint == ZeroPoint.FLOAT ? zero : 0;
        Format format = scheme.format();
        boolean floats = format instanceof FloatFormat;
        double highest = floats ? format.round(scheme.scaleRule().limit()) : format.max() - origin;
        double lowest = floats ? -highest : format.min() - origin;
        return previous != null && previous.holdsTheSameValues(scale, offset, lowest)
                ? previous
                : new Lattice(mesh, curve, scale, offset, lowest, highest);
    }
}
