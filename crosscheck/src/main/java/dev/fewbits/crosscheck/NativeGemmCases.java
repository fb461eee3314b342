package dev.fewbits.crosscheck;

import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.internal.samples.OperandKind;
import dev.fewbits.internal.samples.Samples;
import java.util.stream.LongStream;

/**
 * The {@code native} accumulator, which reaches the matrix instructions that have no model. Real data goes to the
 * judge, and data whose sums are exact in any order must match in every bit.
 */
final class NativeGemmCases {
    /** Ends the id of a case that must give the twin's bits, though its accumulator is native. */
    static final String EXACTLY_SUMMABLE = "exactly-summable";

    private static final String MODES = """
            e4m3fnuz e5m2fnuz
            e4m3fn/tensor e5m2/tensor
            e5m2/row e4m3fn/row
            e4m3fn/row e4m3fn/row
            e5m2 e5m2
            e4m3fn/group=128 e4m3fn/block=128x128
            e4m3fn/group=64 e5m2/row
            e4m3fn/row int4/group=128
            int8/token int8/row
            f16 f16
            bf16 bf16
            f16 uint4/group=128/asym/scale-format=f16
            bf16 int8/row
            mxfp8 mxfp8
            mxfp8 mxfp4
            mxfp6-e3m2 mxfp8-e5m2
            mxfp4 mxfp6-e2m3
            mxfp4 mxfp4
            nvfp4 nvfp4
            """;
    private static final long[][] SHAPES = {{32, 48, 256}, {19, 70, 203}};

    private NativeGemmCases() {}

    static void addTo(CaseList list) {
        MODES.lines()
                .map(line -> line.split(" ", -1))
                .forEach(words -> addMode(list, OperandKind.parse(words[0]), OperandKind.parse(words[1])));
    }

    static void addMode(CaseList list, OperandKind a, OperandKind b) {
        for (long[] shape : SHAPES) {
            list.add(
                    data -> Gemm.of(a.uneven(data, shape[0], shape[2]), b.uneven(data, shape[1], shape[2]))
                            .withAccumulator(Accumulator.NATIVE),
                    "gemm",
                    a,
                    b,
                    Accumulator.NATIVE,
                    shape,
                    "uneven");
            list.add(
                    data -> summable(a, b, data, shape)
                            .withStart(data.smallIntegers(Formats.F32, shape[0], shape[1]))
                            .withBias(data.smallIntegers(Formats.BF16, shape[1])),
                    "gemm",
                    a,
                    b,
                    Accumulator.NATIVE,
                    shape,
                    EXACTLY_SUMMABLE);
        }
        list.add(
                data -> new GroupedGemm(LongStream.of(17, 0, 1)
                        .mapToObj(rows -> summable(a, b, data, rows, 24, 256))
                        .toList()),
                "gemm",
                a,
                b,
                Accumulator.NATIVE,
                "grouped",
                EXACTLY_SUMMABLE);
    }

    private static Gemm summable(OperandKind a, OperandKind b, Samples data, long... shape) {
        return Gemm.of(a.exactlySummable(data, shape[0], shape[2]), b.exactlySummable(data, shape[1], shape[2]))
                .withAccumulator(Accumulator.NATIVE);
    }
}
