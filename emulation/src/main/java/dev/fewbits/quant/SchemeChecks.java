package dev.fewbits.quant;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Codebook;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.quant.ScaleRule.Application;
import dev.fewbits.quant.ScaleRule.Method;
import dev.fewbits.quant.ScaleRule.Precision;
import dev.fewbits.quant.ScaleRule.Quirks;
import dev.fewbits.quant.ScaleRule.Shift;
import dev.fewbits.quant.ScaleRule.TensorScale;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import java.util.List;

/** Refuses combinations of options that mean nothing, so that no option is ever silently ignored. */
final class SchemeChecks {
    private static final List<Format> SCALE_FORMATS =
            List.of(Formats.F32, Formats.BF16, Formats.F16, Formats.E4M3FN, Formats.E8M0);

    private SchemeChecks() {}

    static void check(SchemeDraft draft) {
        checkElement(draft);
        checkScales(draft);
        checkZeroPoint(draft);
        checkArithmetic(draft);
        checkQuirks(draft);
        require(draft.seed == 0 || draft.rounding == Rounding.STOCHASTIC, "seed= needs round=stochastic");
        require(draft.overflow != Overflow.SATURATE_FINITE, "a scheme takes overflow=saturate or overflow=nonfinite");
        require(
                draft.overflow == Overflow.SATURATE || (draft.format instanceof FloatFormat floats && floats.hasNaN()),
                draft.format + " has no NaN or infinity to overflow to: drop overflow=nonfinite");
    }

    private static void checkElement(SchemeDraft draft) {
        Format format = draft.format;
        if (format instanceof FloatFormat floats) {
            require(floats.min() < 0, format + " holds scales, not elements: an MX scheme such as mxfp8 uses it");
            require(
                    floats.bits() <= 16
                            && floats.max() <= Float.MAX_VALUE
                            && floats.minExponent() >= Float.MIN_EXPONENT,
                    "an element has at most 16 bits and lies within the range of f32, unlike " + format);
        } else if (format instanceof Codebook) {
            require(format.min() < 0 && format.max() > 0, "a scaled codebook needs values of both signs");
            require(
                    format.minPositive() >= 0x1p-40 && Math.max(format.max(), -format.min()) <= 0x1p40,
                    "a scaled codebook's values are 0 or lie between 2^-40 and 2^40 in size");

            require(draft.quirks == Quirks.NONE, "no peer's quirks cover codebooks: add quirks=none");
            require(
                    draft.method != Method.EVEN || draft.threshold > 0,
                    "a codebook has no digits to round amax to: add threshold=, or use another scale=");
        } else {
            require(format.bits() <= 8, "an integer element has at most 8 bits, unlike " + format);
            require(
                    (format.min() < 0 && format.max() > 0) || draft.zeroPoint != ZeroPoint.NONE,
                    format + " has values of one sign only: add /asym, or use int" + format.bits());
        }
        double largest = Math.max(format.max(), -format.min());
        require(
                draft.max <= largest && (draft.max == 0 || draft.max >= format.minPositive()),
                "max= must lie between " + format.minPositive() + " and " + largest + " for " + format);
    }

    private static void checkScales(SchemeDraft draft) {
        FloatFormat scales = draft.scaleFormat();
        require(SCALE_FORMATS.contains(scales), "scale-format= takes one of " + SCALE_FORMATS);
        if (draft.method.isPowerOfTwo() || (draft.method == Method.MSE && scales.equals(Formats.E8M0))) {
            require(scales.equals(Formats.E8M0), "scale=" + draft.method + " gives e8m0 scales, not " + scales);
            require(
                    draft.minScale == 0
                            && draft.precision == Precision.F32
                            && draft.application() == Application.DIVIDE,
                    "min-scale=, work= and apply= mean nothing for power-of-two scales");
        }
        require(
                draft.method != Method.AMAX || !scales.equals(Formats.E8M0),
                "e8m0 scales need scale=floor, ceil, even, rceil, mse or given");
        require(draft.minScale <= scales.max(), "min-scale= exceeds " + scales.max() + ", the largest " + scales);
        require(draft.levels == 1 || scales.equals(Formats.E4M3FN), "levels=2 needs scale-format=e4m3fn");
        require(draft.levels == 2 || draft.tensorScale == TensorScale.MULTIPLY, "tensor-scale= needs levels=2");
        require(draft.levels == 2 || draft.tensorAmax == 0, "tensor-amax= needs levels=2");
        require(
                draft.threshold == 0 || draft.method == Method.EVEN || draft.method == Method.GIVEN,
                "threshold= needs scale=even: use that, or threshold=default");
        require(
                draft.threshold == 0 || (draft.threshold > 1 && draft.threshold < 2),
                "threshold= must lie between 1 and 2");
        require(
                draft.percentile == 100 || (draft.method != Method.MSE && draft.method != Method.GIVEN),
                "scale=" + draft.method + " decides what is clipped by itself: drop percentile=");
    }

    private static void checkArithmetic(SchemeDraft draft) {
        require(
                draft.precision != Precision.EAGER || draft.scaleFormat().bits() >= 16,
                "work=eager needs f32, bf16 or f16 scales: use work=source");
        require(
                draft.application() != Application.RATIO
                        || ((draft.method == Method.AMAX || draft.method == Method.GIVEN)
                                && draft.scaleFormat().equals(Formats.F32)
                                && draft.precision == Precision.F32
                                && draft.zeroPoint == ZeroPoint.NONE),
                "apply=ratio needs scale=amax, f32 scales, work=f32 and no zero point: use apply=reciprocal");
    }

    private static void checkQuirks(SchemeDraft draft) {
        require(
                draft.quirks == Quirks.NONE || (draft.method != Method.MSE && draft.percentile == 100),
                "no peer's quirks cover scale=mse or percentile=: add quirks=none");
        boolean divides = draft.tensorScale == TensorScale.DIVIDE;
        boolean covered = switch (draft.quirks) {
            case NONE -> true;
            case TORCHAO -> !divides;
            case COMPRESSED_TENSORS ->
                (draft.levels == 1 || divides)
                        && draft.zeroPoint != ZeroPoint.FLOAT
                        && (!draft.method.isPowerOfTwo() || draft.method == Method.EVEN);
            case VLLM ->
                draft.scaleFormat().equals(Formats.F32)
                        && draft.zeroPoint == ZeroPoint.NONE
                        && draft.application() != Application.DIVIDE;
        };
        require(covered, draft.quirks + " has no such recipe, so its quirks are not known: add quirks=none");
    }

    private static void checkZeroPoint(SchemeDraft draft) {
        if (draft.zeroPoint == ZeroPoint.NONE) {
            require(draft.shift == Shift.AFTER, "shift= needs a zero point");
            return;
        }
        require(
                draft.format instanceof IntFormat integers && integers.fractionBits() == 0,
                "a zero point needs integer elements, unlike " + draft.format);
        require(
                draft.format.min() == 0 || (draft.format.min() >= -128 && draft.format.max() <= 127),
                "the zero points of " + draft.format + " do not fit a byte: use int8 or uint8");
        require(draft.scaleFormat().bits() >= 16, "a zero point needs f32, bf16 or f16 scales");
        require(
                draft.shift == Shift.AFTER || draft.application() == Application.DIVIDE,
                "shift=before needs apply=divide");
        require(draft.max == 0, "max= means nothing with a zero point, which uses every code");
    }

    private static void require(boolean holds, String otherwise) {
        if (!holds) {
            throw new BadInputException(otherwise);
        }
    }
}
