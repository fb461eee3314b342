package dev.fewbits.chips;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import java.util.List;

/** The sets of formats that a matrix instruction pairs freely. */
final class Inputs {
    static final List<Format> F16 = List.of(Formats.F16);
    static final List<Format> BF16 = List.of(Formats.BF16);
    static final List<Format> TF32 = List.of(Formats.TF32);
    static final List<Format> FNUZ = List.of(Formats.E4M3FNUZ, Formats.E5M2FNUZ);
    static final List<Format> OCP = List.of(Formats.E4M3FN, Formats.E5M2);
    static final List<Format> F8F6F4 = List.of(Formats.E4M3FN, Formats.E5M2, Formats.E3M2, Formats.E2M3, Formats.E2M1);
    static final List<Format> FP4 = List.of(Formats.E2M1);
    static final List<Format> INT8 = List.of(Formats.INT8);
    static final List<Format> ANY_INT8 = List.of(Formats.INT8, Formats.UINT8);
    static final List<Format> ANY_INT4 = List.of(Formats.INT4, Formats.UINT4);

    private Inputs() {}
}
