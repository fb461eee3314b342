package dev.fewbits.crosscheck;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Compare;
import dev.fewbits.backend.CompareQuantized;
import dev.fewbits.backend.Quantize;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.List;

/** Error sums between tensors that are already there. */
final class ErrorCases {
    private static final long[][] SHAPES = {{0}, {1}, {7, 33}, {130, 517}};
    private static final long[] SMALL = {20, 70};

    private ErrorCases() {}

    static void addTo(CaseList list) {
        for (long[] shape : SHAPES) {
            for (Format test : List.of(Formats.F32, Formats.BF16, Formats.E4M3FNUZ, Formats.E2M1, Formats.INT8)) {
                list.add(data -> against(data.uneven(Formats.F32, shape), test), "compare", "f32", test, shape);
            }
            for (String scheme : List.of("mxfp4", "nvfp4", "e4m3fn/row", "int4/group=32/asym")) {
                list.add(
                        data -> against(data.uneven(Formats.BF16, shape), Scheme.parse(scheme)),
                        "compare",
                        "bf16",
                        scheme,
                        shape);
            }
        }
        list.add(data -> against(data.uneven(Formats.F64, SMALL), Formats.F32), "compare", "f64", "f32", SMALL);
        list.add(
                data -> against(data.hard(Formats.F32, Formats.E5M2, SMALL), Formats.E5M2),
                "compare",
                "f32",
                "e5m2",
                SMALL,
                "hard");
        for (Format test : List.of(Formats.BF16, Formats.E4M3FN)) {
            list.add(
                    data -> against(data.nonFinite(Formats.F32, SMALL), test),
                    "compare",
                    "f32",
                    test,
                    SMALL,
                    "non-finite");
        }
        // Many elements share the largest error, and the first of them must be named.
        list.add(
                data -> new Compare(data.smallIntegers(Formats.F32, 70_000), data.smallIntegers(Formats.F16, 70_000)),
                "compare",
                "f32",
                "f16",
                "equal-maxima");
    }

    private static Compare against(Tensor reference, Format test) {
        return new Compare(reference, Backends.scalar().run(Cast.of(reference, test)));
    }

    private static CompareQuantized against(Tensor reference, Scheme scheme) {
        return new CompareQuantized(reference, Backends.scalar().run(Quantize.of(reference, scheme)));
    }
}
