package dev.fewbits.internal.cpu;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.rule.ElementRule;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** Scales that already exist: those of a quantized tensor, or given ones. */
final class StoredScales implements ScaleSource {
    final ElementRule rule;

    /** The granularity to tile by. Under a group index each element is a block, whose scale is looked up. */
    final Granularity granularity;

    final Tensor multipliers;
    final Tensor zeroPoints;
    private final boolean hasZeroPoints;
    private final boolean encodes;
    private final @Nullable Lookup lookup;

    StoredScales(Scheme scheme, Scales scales, boolean encodes) {
        this(scheme, scales, encodes, Formats.F32);
    }

    /** @param source the format of the values to encode */
    StoredScales(Scheme scheme, Scales scales, boolean encodes, Format source) {
        this.encodes = encodes;
        rule = new ElementRule(scheme, scales.tensorScale().orElse(1f), source);
        multipliers = scales.multipliers().reshape(scales.multipliers().size());
        hasZeroPoints = scales.zeroPoints().isPresent();
        zeroPoints = scales.zeroPoints().orElse(multipliers).reshape(multipliers.size());
        lookup = scales.groupIndex().isPresent() ? new Lookup(scales) : null;
        granularity = lookup == null ? scheme.granularity() : Granularity.group(1);
    }

    @Override
    public void finish(Band band, Workspace workspace) {
        BandScales scales = workspace.band;
        if (lookup != null) {
            lookup.gather(band, scales);
        } else {
            workspace.kernels.readValues(multipliers, band.scaleTile(), scales.scale, 0);
            if (hasZeroPoints) {
                workspace.kernels.readValues(zeroPoints, band.scaleTile(), scales.zero, 0);
            }
        }
        for (int block = 0; encodes && block < band.blocks(); block++) {
            scales.factor[block] = rule.factor(scales.scale[block]);
        }
        for (int block = 0; rule.tensorScale != 1 && block < band.blocks(); block++) {
            scales.scale[block] = rule.scale(scales.scale[block]);
        }
    }

    private static final class Lookup {
        private final float[] multipliers;
        private final float[] zeroPoints;
        private final int[] groupOfColumn;
        private final int groups;

        Lookup(Scales scales) {
            multipliers = scales.multipliers().toFloatArray();
            zeroPoints = scales.zeroPoints().map(Tensor::toFloatArray).orElseGet(() -> new float[multipliers.length]);
            Tensor index = scales.groupIndex().orElseThrow();
            groupOfColumn = new int[Math.toIntExact(index.size())];
            for (int column = 0; column < groupOfColumn.length; column++) {
                groupOfColumn[column] = (int) index.code(column);
            }
            groups = (int) scales.multipliers().columns();
        }

        void gather(Band band, BandScales scales) {
            for (int row = 0, entry = 0; row < band.rows(); row++) {
                int firstGroup = (int) (band.row() + row) * groups;
                for (int column = 0; column < band.columns(); column++, entry++) {
                    int group = firstGroup + groupOfColumn[(int) band.column() + column];
                    scales.scale[entry] = multipliers[group];
                    scales.zero[entry] = zeroPoints[group];
                }
            }
        }
    }
}
