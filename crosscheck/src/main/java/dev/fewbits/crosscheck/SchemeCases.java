package dev.fewbits.crosscheck;

import dev.fewbits.backend.Dequantize;
import dev.fewbits.backend.Measure;
import dev.fewbits.backend.Quantize;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.samples.Samples;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Quantizing, measuring and dequantizing under every named scheme, granularity and option. */
final class SchemeCases {
    private static final String UNNAMED = """
            e4m3fn/tensor e4m3fn/row e4m3fn/token e4m3fn/column e4m3fn/group=128 e4m3fn/block=128x128
            e4m3fnuz/tensor e4m3fnuz/row e4m3fnuz/row/max=224 e4m3fnuz/group=128 e4m3fnuz/block=16x24
            e5m2/row e5m2fnuz/row e3m4b2fnuz/group=7 e3m2/row bf16/row f16/tensor
            int8/tensor int8/row int8/column int8/row/max=127.5 int8/row/asym uint8/tensor/asym int3/group=20
            int4/group=128 int4/group=32/asym int4/group=32/axis=0 uint4b8/group=128/scale-format=f16
            uint4/group=128/asym/scale-format=f16 int4/group=32/zero=float uint4/group=64/zero=float/scale-format=bf16
            mxfp4/scale=ceil mxfp4/scale=even mxfp4/scale=rceil mxfp8/scale=rceil mxfp8/scale=even mxfp8/axis=0
            mxfp4/axis=0 e4m3fn/block=32x32/scale=floor nvfp4/tensor-scale=divide nvfp4/tensor-scale=divide/apply=reciprocal
            e2m1/group=16/scale-format=e4m3fn torchao:mxfp8/scale=rceil torchao:mxfp4/scale=even torchao:mxfp4/scale=ceil
            mxfp8/round=stochastic/seed=1 mxfp4/round=stochastic/seed=-7 int8/row/round=stochastic/seed=3
            mxfp4/round=nearest-away e4m3fn/row/round=toward-zero e5m2/row/round=up int4/group=32/round=down
            mxfp8/overflow=nonfinite mxfp8-e5m2/overflow=nonfinite e4m3fn/row/apply=reciprocal e4m3fn/row/work=source
            e4m3fn/group=128/min-amax=1e-4 int8/row/min-scale=1e-3 int4/group=32/asym/work=source
            mxfp4/scale=mse nvfp4/scale=mse int4/group=32/asym/scale=mse int8/row/percentile=99 nvfp4/tensor-amax=3
            nf4/group=64 nf4/group=32/scale=mse nf4/row/round=stochastic/seed=5 codebook:0.5:-2:0:1:-0.25/group=16
            """;
    private static final List<String> ON_EVERY_SHAPE = List.of(
            "e4m3fn/tensor",
            "e4m3fnuz/row",
            "int8/column",
            "e4m3fn/block=128x128",
            "int4/group=32/asym",
            "mxfp8",
            "mxfp6-e2m3",
            "mxfp4",
            "nvfp4");
    private static final List<String> WITH_GIVEN_SCALES = List.of(
            "e4m3fn/tensor",
            "e4m3fnuz/row/scale=given",
            "e4m3fn/block=16x24/overflow=nonfinite",
            "int8/column",
            "uint4/group=32/asym",
            "int4/group=32/zero=float",
            "mxfp4/scale=given",
            "nvfp4");
    private static final long[] WHOLE = {20, 256};
    private static final long[] RAGGED = {21, 139};
    private static final long[][] SHAPES = {
        {}, {1}, {33}, {0, 64}, {4, 0}, {300, 1}, {3, 5, 70}, {260, 384}, {2, 20_001}
    };

    private SchemeCases() {}

    static void addTo(CaseList list) {
        Stream.concat(
                        Scheme.named().stream(),
                        Pattern.compile("\\s+").splitAsStream(UNNAMED).map(Scheme::parse))
                .forEach(scheme -> addScheme(list, scheme));
        ON_EVERY_SHAPE.forEach(scheme -> addShapes(list, Scheme.parse(scheme)));
        WITH_GIVEN_SCALES.forEach(scheme -> addGivenScales(list, Scheme.parse(scheme)));
        addGroupIndex(list, Scheme.parse("uint4/group=32/asym"));
        addGroupIndex(list, Scheme.parse("int8/group=16"));
        list.add(
                data -> Quantize.of(Tensor.of(new double[] {1, 2, 1e300, 4}, 2, 2), Scheme.parse("int8/row")),
                "quantize",
                "int8/row",
                "f64",
                "beyond-f32",
                CaseList.REFUSED);
    }

    private static void addScheme(CaseList list, Scheme scheme) {
        addQuantize(list, scheme, Formats.F32, RAGGED);
        addQuantize(list, scheme, Formats.BF16, WHOLE);
        for (Format source : List.of(Formats.F32, Formats.BF16)) {
            long[] shape = source.equals(Formats.F32) ? WHOLE : RAGGED;
            list.add(
                    data -> Quantize.of(data.hard(source, scheme.format(), shape), scheme),
                    "quantize",
                    scheme,
                    source,
                    shape,
                    "hard");
        }
        boolean refuses = !scheme.scaleRule().quirks().acceptsNonFinite();
        list.add(
                data -> Quantize.of(data.nonFinite(Formats.F32, WHOLE), scheme),
                "quantize",
                scheme,
                "f32",
                WHOLE,
                refuses ? "non-finite:" + CaseList.REFUSED : "non-finite");
        list.add(
                data -> new Measure(Quantize.of(data.uneven(Formats.BF16, RAGGED), scheme)),
                "measure",
                scheme,
                "bf16",
                RAGGED);
        addDequantize(list, scheme, Formats.F32, RAGGED);
        list.add(
                data -> new Dequantize(anyBits(data, scheme), Formats.BF16),
                "dequantize",
                scheme,
                "bf16",
                WHOLE,
                "any-bits");
    }

    private static void addShapes(CaseList list, Scheme scheme) {
        for (long[] shape : SHAPES) {
            addQuantize(list, scheme, Formats.F32, shape);
            addDequantize(list, scheme, Formats.F16, shape);
        }
        for (Format source : List.of(Formats.F16, Formats.F64, Formats.E5M2)) {
            addQuantize(list, scheme, source, RAGGED);
        }
        list.add(
                data -> new Dequantize(anyBits(data, scheme), Formats.F32),
                "dequantize",
                scheme,
                "f32",
                WHOLE,
                "any-bits");
        list.add(
                data -> new Measure(Quantize.of(data.hard(Formats.F32, scheme.format(), WHOLE), scheme)),
                "measure",
                scheme,
                "f32",
                WHOLE,
                "hard");
    }

    private static void addGivenScales(CaseList list, Scheme scheme) {
        for (long[] shape : List.of(WHOLE, RAGGED)) {
            Function<Samples, Quantize> request = data -> Quantize.of(
                    data.hard(Formats.F32, scheme.format(), shape), scheme, data.unevenScales(scheme, shape));
            list.add(request::apply, "quantize", scheme, "f32", shape, "given-scales");
            list.add(data -> new Measure(request.apply(data)), "measure", scheme, "f32", shape, "given-scales");
        }
    }

    private static void addGroupIndex(CaseList list, Scheme scheme) {
        Function<Samples, Scales> scales =
                data -> data.unevenScales(scheme, RAGGED).withGroupIndex(data.groupIndex(scheme, RAGGED));
        list.add(
                data -> Quantize.of(data.uneven(Formats.F32, RAGGED), scheme, scales.apply(data)),
                "quantize",
                scheme,
                "f32",
                RAGGED,
                "group-index");
        list.add(
                data -> new Dequantize(
                        QuantizedTensor.of(scheme, data.anyCodes(scheme.format(), RAGGED), scales.apply(data)),
                        Formats.F32),
                "dequantize",
                scheme,
                "f32",
                RAGGED,
                "group-index");
    }

    private static void addQuantize(CaseList list, Scheme scheme, Format source, long[] shape) {
        list.add(data -> Quantize.of(data.uneven(source, shape), scheme), "quantize", scheme, source, shape);
    }

    private static void addDequantize(CaseList list, Scheme scheme, Format target, long[] shape) {
        list.add(
                data -> new Dequantize(
                        QuantizedTensor.of(
                                scheme, data.anyCodes(scheme.format(), shape), data.unevenScales(scheme, shape)),
                        target),
                "dequantize",
                scheme,
                target,
                shape);
    }

    /** Scales may be zero, negative, huge or NaN, as in a broken checkpoint. */
    private static QuantizedTensor anyBits(Samples data, Scheme scheme) {
        Tensor multipliers = data.anyCodes(
                scheme.scaleRule().scaleFormat(), scheme.grid(WHOLE).shape());
        return QuantizedTensor.of(
                scheme, data.anyCodes(scheme.format(), WHOLE), data.scales(scheme, multipliers::get, WHOLE));
    }
}
