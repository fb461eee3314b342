package dev.fewbits.quant;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import java.util.Locale;

/**
 * How a block's scale is found, stored and applied, down to the details in which libraries differ. Each accessor
 * names the scheme option that sets it. The enums may gain constants: a backend must refuse one that it does not know.
 */
public final class ScaleRule {
    /** How the scale follows from the block, with amax = m × 2<sup>E</sup>, 1 ≤ m &lt; 2, and emax the exponent of max. */
    public enum Method {
        /** amax / max, or with a zero point the range over the number of steps. */
        AMAX,
        /** 2<sup>E − emax</sup>: the OCP MX rule, which may clip the top of the block. */
        FLOOR,
        /** {@link #FLOOR}, doubled unless amax is a power of two. */
        CEIL,
        /** {@link #FLOOR} of amax rounded to the element's precision. */
        EVEN,
        /** The smallest power of two that does not clip. */
        RCEIL,
        /** The caller supplies the scales. */
        GIVEN,
        /**
         * Of a fixed list of candidates, the one with the least squared error. The list starts with {@link #AMAX}, or
         * for e8m0 holds every rule above, so no block is worse than under those.
         */
        MSE;

        /** Whether the method gives e8m0 scales whatever {@code scale-format=} it started from. */
        public boolean isPowerOfTwo() {
            return this == FLOOR || this == CEIL || this == EVEN || this == RCEIL;
        }

        @Override
        public String toString() {
            return label(this);
        }
    }

    /** What shifts the codes. */
    public enum ZeroPoint {
        /** value = element × scale. */
        NONE,
        /** value = (element − zero) × scale, with the range widened to hold 0. */
        INT,
        /** value = (element − middle) × scale + zero, where the middle element is 0 for int4 and 8 for uint4. */
        FLOAT;

        @Override
        public String toString() {
            return label(this);
        }
    }

    /** How a value is brought into the element's range. */
    public enum Application {
        /** x / scale. */
        DIVIDE,
        /** x × (1 / scale), or with a tensor scale x × ((1 / multiplier) / scale) or x × (divisor / scale). */
        RECIPROCAL,
        /** x × (max / amax); {@link #RECIPROCAL} where the scale is given or was raised to its floor. */
        RATIO;

        @Override
        public String toString() {
            return label(this);
        }
    }

    /** When a zero point joins a value that is being encoded. Decoding is the same under both. */
    public enum Shift {
        /** round(x / scale) + zero, or with a float zero point round((x − zero) / scale) + middle. */
        AFTER,
        /** round(x / scale + zero), or with a float zero point counted from the lowest element. */
        BEFORE;

        @Override
        public String toString() {
            return label(this);
        }
    }

    /** What the tensor scale of a two-level scheme does to the block scales. */
    public enum TensorScale {
        /** value = element × (block scale × tensor scale), as in torchao and ModelOpt. */
        MULTIPLY,
        /** value = element × (block scale / tensor scale), as in compressed-tensors. */
        DIVIDE;

        @Override
        public String toString() {
            return label(this);
        }
    }

    /** The type that scale arithmetic rounds to. */
    public enum Precision {
        F32,
        /** The source's own, where that is bf16 or f16, as in eager PyTorch. */
        SOURCE,
        /** {@link #SOURCE}, also for each step from a value to its element, which is thus rounded twice. */
        EAGER;

        @Override
        public String toString() {
            return label(this);
        }
    }

    /** Whose behaviour applies to zero, tiny, huge and non-finite input. */
    public enum Quirks {
        /** Finite input gives finite values and scales above zero; NaN and infinity are refused with their index. */
        NONE,
        /** That of torchao 0.18.0 on an x86 CPU, NaN codes for an all-zero FP8 block included. */
        TORCHAO,
        /** That of compressed-tensors 0.21.0 on finite input, where a zero scale becomes an epsilon. */
        COMPRESSED_TENSORS,
        /** That of vLLM 0.35.0 on finite input, where an all-zero block keeps a scale of zero. */
        VLLM;

        /** Whether NaN and infinity are quantized as the peer does it, rather than refused with their index. */
        public boolean acceptsNonFinite() {
            return this == TORCHAO;
        }

        @Override
        public String toString() {
            return label(this);
        }
    }

    private final Method method;
    private final FloatFormat scaleFormat;
    private final boolean twoLevel;
    private final TensorScale tensorScale;
    private final ZeroPoint zeroPoint;
    private final Shift shift;
    private final float threshold;
    private final double percentile;
    private final float tensorAmax;
    private final float max;
    private final float limit;
    private final float minScale;
    private final float minAmax;
    private final Precision precision;
    private final Application application;
    private final Quirks quirks;

    ScaleRule(SchemeDraft draft) {
        method = draft.method;
        scaleFormat = draft.scaleFormat();
        twoLevel = draft.levels == 2;
        tensorScale = draft.tensorScale;
        zeroPoint = draft.zeroPoint;
        shift = draft.shift;
        threshold = draft.threshold;
        percentile = draft.percentile;
        tensorAmax = draft.tensorAmax;
        max = draft.max == 0 ? usualMax(draft.format) : draft.max;
        limit = draft.max == 0 ? (float) draft.format.max() : draft.max;
        minScale = draft.minScale;
        minAmax = draft.minAmax;
        precision = draft.precision;
        application = draft.application();
        quirks = draft.quirks;
    }

    // Filling the range of bf16 would gain nothing, and the products of a GEMM would overflow.
    private static float usualMax(Format format) {
        if (format instanceof FloatFormat wide && wide.max() > 0x1p64 && wide.minExponent() < -32) {
            return 2 - Math.scalb(1f, -wide.mantissaBits());
        }
        return (float) format.max();
    }

    private static String label(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    /** {@code scale=}. */
    public Method method() {
        return method;
    }

    /** {@code scale-format=}: the format that scales and float zero points are stored in. */
    public FloatFormat scaleFormat() {
        return scaleFormat;
    }

    /** {@code levels=2}: whether the scales are themselves scaled by one f32 per tensor, as in NVFP4. */
    public boolean isTwoLevel() {
        return twoLevel;
    }

    /** {@code tensor-scale=}. */
    public TensorScale tensorScale() {
        return tensorScale;
    }

    /** What a block's elements are multiplied by, rounded to f32. Without a tensor scale, pass 1 for {@code outer}. */
    public float effectiveScale(float stored, float outer) {
        return tensorScale == TensorScale.DIVIDE ? stored / outer : outer * stored;
    }

    /** {@code zero=}; {@code asym} is short for {@code zero=int}. */
    public ZeroPoint zeroPoint() {
        return zeroPoint;
    }

    /** {@code shift=}. */
    public Shift shift() {
        return shift;
    }

    /** {@code threshold=}: the significand of amax from which {@code scale=even} doubles, or 0 for the element's own. */
    public float threshold() {
        return threshold;
    }

    /** {@code percentile=}: the percentile of each block that stands in for its extremes. 100 clips nothing. */
    public double percentile() {
        return percentile;
    }

    /** {@code tensor-amax=}: a static amax to take the tensor scale from, or 0 for the tensor's own. */
    public float tensorAmax() {
        return tensorAmax;
    }

    /**
     * {@code max=}: the element that amax is scaled to. By default it is the format's largest value, or for a format as
     * wide as bf16 the last one below 2.
     */
    public float max() {
        return max;
    }

    /** Where float elements saturate: at {@code max=} if that is stated, and otherwise at the end of their range. */
    public float limit() {
        return limit;
    }

    /** {@code min-scale=}: a floor on the stored scale, or 0. */
    public float minScale() {
        return minScale;
    }

    /** {@code min-amax=}: a floor on amax, or with a zero point on the range, or 0. */
    public float minAmax() {
        return minAmax;
    }

    /** {@code work=}. */
    public Precision precision() {
        return precision;
    }

    /** {@code apply=}. */
    public Application application() {
        return application;
    }

    /** {@code quirks=}. */
    public Quirks quirks() {
        return quirks;
    }
}
