package dev.fewbits.internal.vector;

import dev.fewbits.internal.cpu.BandScales;
import dev.fewbits.internal.cpu.Tile;
import dev.fewbits.internal.rule.ElementRule;
import dev.fewbits.quant.ScaleRule.ZeroPoint;

/** {@link ElementRule#scaled} with all of its steps, for the rules that need them. */
final class Stepwise {
    final ElementRule rule;
    private final Narrowing toWorking;
    private final float[] zeros;
    private final float[] offsets;
    private final int[] scratch;

    /** @param zeros where each element's integer zero point is left */
    Stepwise(ElementRule rule, float[] zeros, int[] scratch) {
        this.rule = rule;
        this.zeros = zeros;
        this.scratch = scratch;
        toWorking = new Narrowing(rule.resolved.working);
        offsets = new float[zeros.length];
    }

    /** Returns false if a step leaves the working type's range, which the scalar definition must then handle. */
    boolean scale(float[] values, Tile tile, BandScales band, float[] scaled) {
        int size = tile.size();
        float[] centred = values;
        if (rule.resolved.zeroPoint == ZeroPoint.FLOAT) {
            centre(values, tile, band);
            centred = zeros;
            if (!toWorking.roundIfInRange(centred, scratch, size)) {
                return false;
            }
        }
        Blocks.spread(band.factor, tile, band, scaled);
        if (rule.resolved.multiplies) {
            Floats.multiply(centred, scaled, scaled, size);
        } else {
            Floats.divide(centred, scaled, scaled, size);
        }
        if (!toWorking.roundIfInRange(scaled, scratch, size)) {
            return false;
        }
        if (rule.resolved.dropsNegativeZero) {
            Floats.add(scaled, 0, scaled, size);
        }
        if (rule.resolved.zeroPoint != ZeroPoint.INT) {
            return true;
        }
        Blocks.spread(band.zero, tile, band, zeros);
        if (!rule.resolved.shiftsFirst) {
            return true;
        }
        Floats.add(scaled, zeros, scaled, size);
        return toWorking.roundIfInRange(scaled, scratch, size);
    }

    private void centre(float[] values, Tile tile, BandScales band) {
        for (int block = 0; block < band.count(); block++) {
            offsets[block] = rule.offset(band.zero[block], band.factor[block]);
        }
        Blocks.spread(offsets, tile, band, zeros);
        Floats.subtract(values, zeros, zeros, tile.size());
    }
}
