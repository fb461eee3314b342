package dev.fewbits.formats;

import dev.fewbits.formats.FloatFormat.Specials;
import java.util.List;

/** The formats in common use. {@link Format#parse} and the factories of the three kinds make any other. */
public final class Formats {
    /** OCP FP8 with a maximum of 448, native on H100, MI350 and MI400. */
    public static final FloatFormat E4M3FN = FloatFormat.of(4, 3, 7, Specials.NAN_ONLY);
    /** FP8 with a maximum of 240, native on MI300. */
    public static final FloatFormat E4M3FNUZ = FloatFormat.of(4, 3, 8, Specials.FNUZ);
    /** OCP FP8 with infinities. */
    public static final FloatFormat E5M2 = FloatFormat.of(5, 2, 15, Specials.IEEE);
    /** The wide-range FP8 of MI300. */
    public static final FloatFormat E5M2FNUZ = FloatFormat.of(5, 2, 16, Specials.FNUZ);

    public static final FloatFormat E3M2 = FloatFormat.of(3, 2, 3, Specials.FINITE);
    public static final FloatFormat E2M3 = FloatFormat.of(2, 3, 1, Specials.FINITE);
    public static final FloatFormat E2M1 = FloatFormat.of(2, 1, 1, Specials.FINITE);
    /** The scale of an MX block: code − 127 is the exponent. */
    public static final FloatFormat E8M0 = FloatFormat.of(8, 0, 127, Specials.POWERS_OF_TWO);

    public static final FloatFormat BF16 = FloatFormat.of(8, 7, 127, Specials.IEEE);
    public static final FloatFormat F16 = FloatFormat.of(5, 10, 15, Specials.IEEE);
    /** What NVIDIA's matrix units make of an f32: its range, with the 10 fraction bits of f16. A code has 19 bits. */
    public static final FloatFormat TF32 = FloatFormat.of(8, 10, 127, Specials.IEEE);

    public static final FloatFormat F32 = FloatFormat.of(8, 23, 127, Specials.IEEE);
    public static final FloatFormat F64 = FloatFormat.of(11, 52, 1023, Specials.IEEE);

    public static final IntFormat INT4 = IntFormat.signed(4);
    public static final IntFormat INT8 = IntFormat.signed(8);
    public static final IntFormat INT32 = IntFormat.signed(32);
    public static final IntFormat UINT4 = IntFormat.unsigned(4);
    public static final IntFormat UINT8 = IntFormat.unsigned(8);
    public static final IntFormat UINT4B8 = IntFormat.biased(4, 8);
    public static final IntFormat UINT8B128 = IntFormat.biased(8, 128);

    /** QLoRA's 4-bit NormalFloat: quantiles of the normal distribution from −1 to 1, as bitsandbytes has them. */
    public static final Codebook NF4 = Codebook.of(
            -1,
            -0.6961928f,
            -0.52507305f,
            -0.3949175f,
            -0.28444138f,
            -0.18477343f,
            -0.091050036f,
            0,
            0.0795803f,
            0.1609302f,
            0.2461123f,
            0.33791524f,
            0.44070983f,
            0.562617f,
            0.72295684f,
            1);

    private Formats() {}

    /** Every constant of this class. */
    public static List<Format> common() {
        return List.of(
                E4M3FN, E4M3FNUZ, E5M2, E5M2FNUZ, E3M2, E2M3, E2M1, E8M0, BF16, F16, TF32, F32, F64, INT4, INT8, INT32,
                UINT4, UINT8, UINT4B8, UINT8B128, NF4);
    }
}
