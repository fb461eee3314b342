package dev.fewbits.crosscheck;

import dev.fewbits.backend.Request;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.gemm.ScaleOrder;
import dev.fewbits.internal.samples.OperandKind;
import dev.fewbits.internal.samples.Samples;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Every mode of GEMM under every accumulator that fits it. Shapes are M, N and K. */
final class GemmCases {
    /** A, B, and the accumulators. */
    private static final String MODES = """
            e4m3fnuz e4m3fnuz f32 exact cdna3 cdna3/promote=64
            e4m3fnuz e5m2fnuz cdna3
            e5m2fnuz e4m3fnuz cdna3
            e5m2fnuz e5m2fnuz cdna3
            e4m3fn e4m3fn f32 hopper hopper/promote=128 ada blackwell rdna4
            e4m3fn e5m2 hopper ada/promote=32 rdna4
            e5m2 e4m3fn hopper
            e5m2 e5m2 hopper rdna4/promote=32
            f16 f16 f32 cdna3 hopper ada blackwell cdna2 rdna3 rdna4
            bf16 bf16 f32 exact cdna3 hopper cdna2 rdna3 rdna4
            f32 f32 f32 exact
            int8 int8 integer cdna3 hopper
            uint8 int4 integer
            e4m3fnuz/tensor e4m3fnuz/tensor f32 cdna3
            e4m3fnuz/row e4m3fnuz/row f32 exact cdna3
            e4m3fnuz/group=128 e4m3fnuz/block=128x128 f32 cdna3
            e4m3fn/tensor e4m3fn/tensor f32 hopper hopper/promote=128
            e4m3fn/row e4m3fn/row f32 hopper hopper/promote=128
            e4m3fn/group=128 e4m3fn/block=128x128 f32 exact hopper rdna4
            e4m3fn/group=48 e5m2/block=8x32 f32 hopper
            int8/tensor int8/tensor integer cdna3
            int8/token int8/row integer f32 cdna3 hopper
            int8/group=128 int8/block=128x128 integer hopper
            uint8/row/asym int8/row integer
            int8/token int4/group=32/asym integer
            int8/column int8/row f32
            f16 uint4/group=128/asym/scale-format=f16 f32 exact
            f16 uint4b8/group=128/scale-format=f16 f32
            bf16 int4/group=32/zero=float f32
            bf16 int8/row f32
            bf16 mxfp4 f32
            bf16 nf4/group=64 f32 exact
            e4m3fn/row nf4/row f32 exact
            e4m3fn/row int4/group=128 f32
            mxfp8 mxfp8 f32 exact blackwell hopper
            mxfp8-e5m2 mxfp8 f32 blackwell
            mxfp8 mxfp4 f32 blackwell
            mxfp6-e3m2 mxfp6-e2m3 f32 blackwell
            mxfp4 mxfp4 f32 exact blackwell
            mxint8 mxint8 f32 integer
            nvfp4 nvfp4 f32 exact blackwell
            nvfp4/tensor-scale=divide nvfp4 f32 blackwell
            """;

    /** The modes that also get every option and the awkward shapes. */
    private static final String COMMON_MODES = """
            e4m3fn/row e4m3fn/row f32 hopper
            e4m3fnuz/row e4m3fnuz/row cdna3
            e4m3fn/group=128 e4m3fn/block=128x128 exact hopper
            e4m3fnuz/group=128 e4m3fnuz/block=128x128 cdna3
            e4m3fnuz e4m3fnuz f32 cdna3
            e4m3fn e4m3fn hopper
            int8/token int8/row integer
            mxfp4 mxfp4 f32
            """;

    private static final long[] WHOLE = {32, 48, 256};
    private static final long[] RAGGED = {19, 21, 203};
    private static final long[][] AWKWARD = {
        {1, 1, 1}, {1, 136, 128}, {0, 8, 32}, {8, 0, 32}, {4, 8, 0}, {3, 8, 4112}, {131, 136, 272}
    };

    private final CaseList list;
    private final OperandKind a;
    private final OperandKind b;
    private final Accumulator accumulator;

    GemmCases(CaseList list, String a, String b, String accumulator) {
        this.list = list;
        this.a = OperandKind.parse(a);
        this.b = OperandKind.parse(b);
        this.accumulator = Accumulator.parse(accumulator);
    }

    static void addTo(CaseList list) {
        modes(list, MODES).forEach(GemmCases::addPlain);
        modes(list, COMMON_MODES).forEach(mode -> {
            Arrays.stream(AWKWARD).forEach(shape -> mode.add(shape, "uneven", (gemm, data) -> gemm));
            mode.addOptions();
            mode.addBatches();
        });
        modes(list, "f16 uint4/group=128/asym/scale-format=f16 f32 cdna3 hopper cdna2 rdna3 rdna4")
                .forEach(mode -> mode.addDequantized(Formats.F16));
        modes(list, "bf16 mxfp4 f32 cdna3").forEach(mode -> mode.addDequantized(Formats.BF16));
        modes(list, "f16 uint4/group=32/asym f32").forEach(GemmCases::addGroupIndex);
        modes(list, "int8 int8 integer cdna3 hopper").forEach(GemmCases::addInt32);
    }

    private static Stream<GemmCases> modes(CaseList list, String table) {
        return table.lines()
                .map(line -> line.split(" ", -1))
                .flatMap(words ->
                        Arrays.stream(words).skip(2).map(each -> new GemmCases(list, words[0], words[1], each)));
    }

    void addPlain() {
        add(WHOLE, "uneven", (gemm, data) -> gemm);
        add(RAGGED, "uneven", (gemm, data) -> gemm);
        long[] shape = {16, 16, 64};
        add(
                shape,
                "finite-codes",
                (gemm, data) -> gemm.withOperands(
                        a.of(data.finiteCodes(a.format(), 16, 64), data),
                        b.of(data.finiteCodes(b.format(), 16, 64), data)));
        add(
                shape,
                "any-codes",
                (gemm, data) -> gemm.withOperands(
                        a.of(data.anyCodes(a.format(), 16, 64), data), b.of(data.anyCodes(b.format(), 16, 64), data)));
    }

    private void addOptions() {
        for (Format output : List.of(Formats.BF16, Formats.F16)) {
            add(RAGGED, "output=" + output, (gemm, data) -> gemm.withOutput(output));
        }
        add(
                WHOLE,
                "bias",
                (gemm, data) ->
                        gemm.withBias(data.uneven(Formats.BF16, gemm.n())).withOutput(Formats.BF16));
        add(WHOLE, "start", (gemm, data) -> gemm.withStart(data.uneven(Formats.F32, gemm.shape())));
        add(
                RAGGED,
                "start+bias",
                (gemm, data) -> gemm.withStart(data.uneven(Formats.F16, gemm.shape()))
                        .withBias(data.uneven(Formats.F32, gemm.n())));
        if (a.scheme() != null) {
            for (ScaleOrder order : List.of(ScaleOrder.A_THEN_B, ScaleOrder.B_THEN_A, ScaleOrder.PRODUCT)) {
                add(WHOLE, order.toString(), (gemm, data) -> gemm.withScaleOrder(order));
            }
        }
        for (String split :
                List.of("split=3", "split=4/partial=bf16/order=descending", "split=5/partial=f16/order=pairwise")) {
            add(RAGGED, split, (gemm, data) -> gemm.withAccumulator(Accumulator.parse(accumulator + "/" + split)));
        }
    }

    private void addBatches() {
        add("batch", data -> product(a.uneven(data, 3, 9, 160), b.uneven(data, 3, 16, 160)));
        add("batch-of-a", data -> product(a.uneven(data, 2, 3, 5, 160), b.uneven(data, 16, 160)));
        add("batch-of-b", data -> product(a.uneven(data, 9, 160), b.uneven(data, 3, 16, 160)));
        add(
                "grouped",
                data -> new GroupedGemm(LongStream.of(17, 0, 1, 70)
                        .mapToObj(rows -> product(a.uneven(data, rows, 256), b.uneven(data, 24, 256)))
                        .toList()));
        add(
                "grouped:ragged",
                data -> GroupedGemm.of(a.uneven(data, 12, 75), new long[] {5, 7}, b.uneven(data, 2, 11, 75))
                        .map(group -> group.withAccumulator(accumulator).withOutput(Formats.BF16)));
    }

    private void addDequantized(Format format) {
        for (long[] shape : List.of(WHOLE, RAGGED)) {
            add(
                    shape,
                    "dequantize=" + format,
                    (gemm, data) -> gemm.withDequantizedFormat(format).withOutput(format));
        }
    }

    private void addGroupIndex() {
        add(RAGGED, "group-index", (gemm, data) -> {
            QuantizedTensor weights = gemm.b().quantized().orElseThrow();
            Scales scales = weights.scales().withGroupIndex(data.groupIndex(weights.scheme(), weights.shape()));
            return gemm.withOperands(
                    gemm.a(), Operand.of(QuantizedTensor.of(weights.scheme(), weights.codes(), scales)));
        });
    }

    private void addInt32() {
        add(RAGGED, "output=int32", (gemm, data) -> gemm.withOutput(Formats.INT32));
        add("int32-overflow:" + CaseList.REFUSED, data -> {
            Operand lowest = Operand.of(Samples.tabulate(Formats.INT8, i -> -128, 1, 1 << 17));
            return product(lowest, lowest).withOutput(Formats.INT32);
        });
    }

    private Gemm product(Operand left, Operand right) {
        return Gemm.of(left, right).withAccumulator(accumulator);
    }

    private void add(long[] shape, String label, BiFunction<Gemm, Samples, Gemm> change) {
        list.add(
                data -> change.apply(
                        product(a.uneven(data, shape[0], shape[2]), b.uneven(data, shape[1], shape[2])), data),
                "gemm",
                a,
                b,
                accumulator,
                shape,
                label);
    }

    private void add(String label, Function<Samples, Request<?>> request) {
        list.add(request, "gemm", a, b, accumulator, label);
    }
}
