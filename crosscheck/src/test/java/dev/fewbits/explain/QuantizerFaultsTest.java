package dev.fewbits.explain;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.explain.Diagnosis.Verdict;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Rounding;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each fault of a quantization kernel, planted by plain loops, is named, and nothing else is. */
class QuantizerFaultsTest {
    private static Diagnosis explain(PlainQuantizer quantizer) {
        return Explainer.sampling().quantizer(quantizer.input, quantizer.run());
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            dead-tiles,            int8/row,            16
            fnuz-ocp-mixup,        e4m3fnuz/row,        16
            byte-80,               e4m3fnuz/row,        16
            e8m0-bias,             mxfp4,               16
            e8m0-byte-zero,        mxfp8,               16
            scale-skipped,         e4m3fn/row,          16
            scale-inverted,        e4m3fn/row,          16
            scales-transposed,     int4/group=32,       16
            scales-swizzled,       mxfp4,               128
            nibble-order,          mxfp4,               16
            zero-point-off-by-one, uint4/group=32/asym, 16
            signedness,            int4/group=32,       16
            subnormals-flushed,    mxfp4,               16
            truncation,            int8/row,            16
            double-rounding,       e4m3fn/row,          64
            tie-rule,              mxfp4,               16
            unsaturated-cast,      mxfp8,               16
            zero-block,            e4m3fn/row,          16
            wrong-max,             e4m3fnuz/row,        16
            mx-scale-rule,         mxfp4,               16
            """)
    void aPlantedFaultIsTheOnlyCause(String id, String scheme, int rows) {
        PlainQuantizer quantizer = PlainQuantizer.of(scheme, rows, 128, Formats.F32, 1);
        PlainQuantizer.KNOWN.get(id).accept(quantizer);
        assertThat(Named.ids(explain(quantizer))).containsExactly(id);
    }

    @ParameterizedTest
    @ValueSource(strings = {"e4m3fn/row", "int8/row", "uint4/group=32/asym", "mxfp4"})
    void aReciprocalAndAnotherFloorAreCorrect(String scheme) {
        PlainQuantizer quantizer = PlainQuantizer.of(scheme, 32, 100, Formats.BF16, 1);
        quantizer.multiplies = true;
        assertThat(explain(quantizer).verdict()).isEqualTo(Verdict.CORRECT);
    }

    @ParameterizedTest
    @ValueSource(strings = {"other codes", "other scales", "noise"})
    void anUnknownCorruptionIsUnexplained(String kind) {
        PlainQuantizer quantizer = PlainQuantizer.of("int8/group=32", 8, 64, Formats.F32, 1);
        PlainQuantizer.UNKNOWN.get(kind).accept(quantizer);
        assertThat(explain(quantizer).verdict()).isEqualTo(Verdict.UNEXPLAINED);
    }

    @Test
    void twoFaultsTogether() {
        PlainQuantizer quantizer = PlainQuantizer.of("mxfp4", 16, 128, Formats.F32, 1);
        quantizer.roundsScaleUp = true;
        quantizer.rounding = Rounding.NEAREST_AWAY;
        assertThat(Named.ids(explain(quantizer))).containsExactly("tie-rule", "mx-scale-rule");
    }

    /** The minimal inputs of public reports. */
    @ParameterizedTest
    @CsvSource(textBlock = """
            int8/tensor/scale=given,     127 2.7 -2.7 0.6,  1,            7F 02 FE 00, truncation
            e4m3fnuz/row,                1 0.5 0.3,         0.004464286,  7E 76 70,    wrong-max
            e4m3fn/tensor/scale=given,   448 464 465 1000,  1,            7E 7E 7F 7F, unsaturated-cast
            e4m3fnuz/tensor/scale=given, 1 -1e-4 -0.0,      1,            40 80 80,    byte-80
            mxfp4,                       1 6,               1,            7 2,         nibble-order
            mxfp4,                       6 1,               0.25,         7 2,         e8m0-bias
            """)
    void aReportedFault(String name, String input, float scale, String codes, String id) {
        Scheme scheme = Scheme.parse(name);
        Tensor values = Tensor.of(
                Stream.of(input.split(" ", -1)).mapToDouble(Double::parseDouble).toArray(),
                input.split(" ", -1).length);
        int[] bytes = Stream.of(codes.split(" ", -1))
                .mapToInt(hex -> Integer.parseInt(hex, 16))
                .toArray();
        QuantizedTensor output =
                QuantizedTensor.of(scheme, Tensor.ofCodes(scheme.format(), bytes, bytes.length), Scales.of(scale));
        assertThat(Named.ids(Explainer.sampling().quantizer(values, output))).containsExactly(id);
    }
}
