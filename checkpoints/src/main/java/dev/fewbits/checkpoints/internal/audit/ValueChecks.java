package dev.fewbits.checkpoints.internal.audit;

import dev.fewbits.checkpoints.internal.containers.Occurrences;
import dev.fewbits.checkpoints.internal.containers.RareCodes;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.checkpoints.internal.layouts.Defect;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.quant.BlockGrid;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.tensor.Tensor;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.function.LongPredicate;
import java.util.stream.LongStream;

/** The checks of an audit that read every code and scale. */
final class ValueChecks {
    static final String QUANTIZE_AGAIN =
            "download the file again; if it is the same, quantize the layer again from the original";
    private static final int SLAB = 1 << 20;

    private final Consumer<Defect> findings;

    ValueChecks(Consumer<Defect> findings) {
        this.findings = findings;
    }

    void checkCodes(String name, Tensor codes) {
        if (!(codes.format() instanceof FloatFormat format) || !format.hasNaN()) {
            return;
        }
        Occurrences nans = new Occurrences();
        Occurrences infinities = new Occurrences();
        LongConsumer judge = index -> {
            double value = codes.get(index);
            if (!Double.isFinite(value)) {
                (Double.isNaN(value) ? nans : infinities).add(index);
            }
        };
        if (format.min() < 0 && Integer.bitCount(format.bits()) == 1 && format.bits() >= Byte.SIZE) {
            new RareCodes(
                            format.bits(),
                            format.encode(format.max()) + 1,
                            format.specials() == FloatFormat.Specials.FNUZ)
                    .forEach(codes.data(), judge);
        } else {
            LongStream.range(0, codes.size()).forEach(judge);
        }
        if (nans.count() > 0) {
            String remedy = format.specials() == FloatFormat.Specials.FNUZ
                    ? "if these are OCP bytes under a new type, whose 0x80 is -0, use 'fewbits convert' on the OCP file; otherwise "
                            + QUANTIZE_AGAIN
                    : QUANTIZE_AGAIN;
            findings.accept(Defect.error(
                            "nan-code", name, "NaN codes of " + format + ": " + nans.describe(codes.shape()), remedy)
                    .at(nans.first()));
        }
        if (infinities.count() > 0) {
            // Attention masks hold infinities on purpose.
            findings.accept(Defect.error(
                            "infinite-code",
                            name,
                            "infinite codes of " + format + ": " + infinities.describe(codes.shape()),
                            QUANTIZE_AGAIN)
                    .at(infinities.first())
                    .asWarningIf(format.bits() > Byte.SIZE && !name.endsWith("weight")));
        }
    }

    void checkQuantized(String name, QuantizedTensor tensor) {
        checkCodes(name, tensor.codes());
        Scales scales = tensor.scales();
        // Some integer quantizers flip a block's sign to use the extra negative code.
        checkScales(
                name,
                "scales",
                scales.multipliers(),
                block -> holdsOnlyZeros(tensor, block),
                tensor.scheme().format() instanceof IntFormat);
        scales.tensorScale().ifPresent(outer -> checkScales(name, "tensor scales", Tensor.of(new float[] {outer})));
        scales.zeroPoints().ifPresent(zeros -> checkCodes(name + "_zero_point", zeros));
    }

    /** Kernels divide by these, and the reciprocal of a subnormal is infinite. */
    void checkActivationScales(StoredTensor stored) {
        Tensor scales = stored.tensor();
        checkScales(stored.name(), "scales", scales);
        Occurrences subnormal = new Occurrences();
        LongStream.range(0, scales.size())
                .filter(i -> scales.get(i) > 0 && scales.get(i) < Float.MIN_NORMAL)
                .forEach(subnormal::add);
        report(
                "subnormal-scale",
                stored.name(),
                "subnormal scales, as memory that was never set has",
                subnormal,
                scales.shape(),
                false);
    }

    private void checkScales(String name, String kind, Tensor scales) {
        checkScales(name, kind, scales, _ -> false, false);
    }

    private void checkScales(String name, String kind, Tensor scales, LongPredicate mayBeZero, boolean mayBeNegative) {
        Occurrences nonFinite = new Occurrences();
        Occurrences zero = new Occurrences();
        Occurrences idleZero = new Occurrences();
        Occurrences negative = new Occurrences();
        Tensor flat = scales.reshape(scales.size());
        for (long start = 0; start < flat.size(); start += SLAB) {
            float[] values =
                    flat.slice(0, start, Math.min(start + SLAB, flat.size())).toFloatArray();
            for (int i = 0; i < values.length; i++) {
                if (!Float.isFinite(values[i])) {
                    nonFinite.add(start + i);
                } else if (values[i] <= 0) {
                    (values[i] < 0 ? negative : mayBeZero.test(start + i) ? idleZero : zero).add(start + i);
                }
            }
        }
        long[] shape = scales.shape();
        report("non-finite-scale", name, "NaN or infinite " + kind, nonFinite, shape, false);
        report("zero-scale", name, "zero " + kind, zero, shape, false);
        report(
                "zero-scale",
                name,
                "zero " + kind + " over all-zero codes, which harm only a kernel that divides by them",
                idleZero,
                shape,
                true);
        report("negative-scale", name, "negative " + kind, negative, shape, mayBeNegative);
    }

    private void report(String id, String name, String what, Occurrences tally, long[] shape, boolean harmless) {
        if (tally.count() > 0) {
            findings.accept(Defect.error(
                            id,
                            name,
                            what + ": " + tally.describe(shape),
                            harmless ? "check that the serving kernel takes such scales" : QUANTIZE_AGAIN)
                    .at(tally.first())
                    .asWarningIf(harmless));
        }
    }

    private static boolean holdsOnlyZeros(QuantizedTensor tensor, long block) {
        if (tensor.scales().zeroPoints().isPresent()
                || tensor.scales().groupIndex().isPresent()) {
            return false;
        }
        BlockGrid grid = tensor.grid();
        Tensor codes = tensor.codes();
        long gridRow = block / grid.gridColumns();
        long left = block % grid.gridColumns() * grid.blockColumns();
        for (long row = grid.firstRowOf(gridRow); row < codes.rows() && grid.gridRowOf(row) == gridRow; row++) {
            for (long column = left; column < Math.min(left + grid.blockColumns(), codes.columns()); column++) {
                if (codes.get(row * codes.columns() + column) != 0) {
                    return false;
                }
            }
        }
        return true;
    }
}
