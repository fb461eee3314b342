package dev.fewbits.hip;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.backend.Quantize;
import dev.fewbits.backend.Request;
import dev.fewbits.chips.Architecture;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.internal.samples.OperandKind;
import dev.fewbits.internal.samples.Samples;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class KernelChoiceTest {
    private static final Samples DATA = new Samples(1, "choice");

    private static List<KernelChoice> choices(String architecture, Request<?> request) {
        return KernelChoice.of(Architecture.of(architecture), request);
    }

    @ParameterizedTest
    @ValueSource(strings = {"gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1200", "gfx1201", "gfx1250", "sm_90"})
    void eachMatrixKernelTakesItsWork(String architecture) {
        assertThat(MatrixCase.of(architecture))
                .isNotEmpty()
                .allSatisfy(kind -> assertThat(choices(architecture, kind.uneven(DATA, 3, 5, 300))
                                .getLast())
                        .isEqualTo(new KernelChoice(kind.kernel(), Optional.empty())));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            gfx1250 | e4m3fn/row        | int4/group=128 | native | wmma-fp8-k128 | does not multiply e4m3fn by int4
            gfx1201 | e4m3fn            | e4m3fn         | f32    | wmma-fp8-k128 | is for gfx1250, not gfx1201
            gfx942  | e4m3fn            | e4m3fn         | native | mfma-fp8      | does not multiply e4m3fn
            gfx950  | e4m3fnuz          | e4m3fnuz       | cdna3  | mfma-fp8      | does not multiply e4m3fnuz
            gfx942  | e4m3fnuz          | e4m3fnuz       | f32    | mfma-fp8      | ask for cdna3 or native
            gfx950  | bf16              | bf16           | cdna3  | mfma-half     | does not sum as cdna3
            gfx942  | e4m3fnuz/group=48 | e4m3fnuz/row   | cdna3  | mfma-fp8      | k = 48, inside an instruction of 32
            gfx942  | int8/row/asym     | int8/row       | integer | mfma-int8    | zero points
            gfx1100 | f16               | int4/group=24  | native | wmma-w4a16    | groups of 24
            sm_90   | e4m3fn            | e4m3fn         | native | wgmma         | ask for hopper
            sm_90   | e4m3fn            | e4m3fn         | hopper/split=2 | wgmma | K is split
            sm_89   | e4m3fn            | e4m3fn         | ada    | wgmma         | is for sm_90
            """)
    void whatNoInstructionDoesGoesToThePortableKernelWithAReason(
            String architecture, String a, String b, String accumulator, String kernel, String reason) {
        Gemm gemm = new MatrixCase(architecture, kernel, OperandKind.parse(a), OperandKind.parse(b), accumulator, "")
                .uneven(DATA, 4, 8, 256);

        List<KernelChoice> choices = choices(architecture, gemm);

        assertThat(choices.getLast()).isEqualTo(new KernelChoice("gemm-portable", Optional.empty()));
        assertThat(choices)
                .filteredOn(choice -> choice.kernel().equals(kernel))
                .singleElement()
                .satisfies(choice -> assertThat(choice.refusal().orElseThrow()).contains(reason));
    }

    @ParameterizedTest
    @CsvSource({
        "gfx942, e4m3fnuz/row, 4096, quantize-fp8-instruction",
        "gfx942, e4m3fn/row, 4096, quantize-runs",
        "gfx950, e4m3fn/row, 4096, quantize-fp8-instruction",
        "gfx950, e4m3fnuz/row, 4096, quantize-runs",
        "gfx1100, mxfp8, 4096, quantize-runs",
        "sm_90, mxfp8, 4095, quantize-portable",
        "sm_90, mxfp8, 32, quantize-portable",
        "sm_90, mxfp8/round=stochastic, 4096, quantize-portable"
    })
    void aConversionIsUsedOnlyInTheChipsOwnFlavour(String architecture, String scheme, long columns, String kernel) {
        Tensor source = Tensor.allocate(Formats.BF16, KernelChoice.NO_MEMORY, 64, columns);

        assertThat(choices(architecture, Quantize.of(source, Scheme.parse(scheme)))
                        .getLast()
                        .kernel())
                .isEqualTo(kernel);
    }

    @Test
    void anUnknownRequestIsRefused() {
        Request<String> unknown = () -> String.class;

        assertThat(choices("gfx942", unknown).getLast().refusal().orElseThrow()).contains("does not know");
    }
}
