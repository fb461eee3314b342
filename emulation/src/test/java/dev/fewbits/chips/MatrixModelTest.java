package dev.fewbits.chips;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.tensor.Tensor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MatrixModelTest {
    private static float dot(String accumulator, Format format, float c, float[] a, float[] b) {
        return Gemm.of(
                        Tensor.of(a, 1, a.length).cast(format),
                        Tensor.of(b, 1, b.length).cast(format))
                .withStart(Tensor.of(new float[] {c}, 1, 1))
                .withAccumulator(Accumulator.parse(accumulator))
                .run()
                .toFloatArray()[0];
    }

    @Test
    void eachChipIsANamedDefinition() {
        assertThat(MatrixModel.all())
                .allSatisfy(model -> assertThat(MatrixModel.named(
                                Accumulator.parse(model.definition()).name()))
                        .first()
                        .isEqualTo(model));
        assertThat(MatrixModel.named("hopper").getFirst().definition())
                .isEqualTo("matrix/inputs=e4m3fn.e5m2/step=32/bits=13/round=zero/result=13/lowest=-133");
    }

    @Test
    void aDefinitionHasOneSpelling() {
        assertThat(Accumulator.parse("Matrix/promote=64/bits=24/cut=zero/c-bits=24/k-order=1.2.4/step=8/split=2"))
                .hasToString("matrix/step=8/bits=24/promote=64/split=2");
    }

    @ParameterizedTest
    @CsvSource({
        "gfx1100, 55.000004",
        "gfx1201, 55",
        "gfx90a, 55",
        "matrix/step=2/bits=24/c-bits=26/cut=complement, 55.000004"
    })
    void onlyRdna3RoundsASumOfSmallIntegers(String accumulator, float expected) {
        assertThat(dot(accumulator, Formats.F16, -1, new float[] {3, 8}, new float[] {8, 4}))
                .isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource({"cdna2, 0", "cdna3, 0x1p-20", "rdna4, 0x1p-20"})
    void onlyCdna2FlushesF16(String accumulator, float expected) {
        assertThat(dot(accumulator, Formats.F16, 0, new float[] {0x1p-20f}, new float[] {1}))
                .isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            matrix                                   | needs step=
            matrix/step=8                            | needs bits=
            matrix/step=12/bits=24                   | powers of two
            matrix/step=8/bits=99                    | bits= takes a whole number from 8 to 40
            matrix/step=8/bits=24/bits=25            | given twice
            matrix/step=8/bits=24/speed=1            | unknown option
            matrix/step=8/bits=24/k-order=1.2        | k-order=
            matrix/step=4/bits=24/k-order=1.1        | k-order=
            matrix/step=8/bits=24/group=2            | group= needs
            matrix/step=8/bits=24/sum=pairwise       | adds in f32
            matrix/step=8/bits=24/sum=blocks         | sum=blocks needs
            matrix/step=8/bits=24/scales=32          | scales= needs
            matrix/step=8/bits=24/inputs=f32         | inputs= takes
            matrix/step=8/bits=24/nan=3f800000       | nan= takes
            matrix/step=8/bits=24/join=complement    | join
            hopper/bits=24                           | unknown option
            """)
    void aBadDefinitionIsRefusedWithItsCause(String text, String cause) {
        assertThatThrownBy(() -> Accumulator.parse(text))
                .isInstanceOf(BadInputException.class)
                .hasMessageContaining(cause);
    }

    @Test
    void aDefinitionTakesOnlyProductsThatAreExact() {
        assertThatThrownBy(() -> dot("matrix/step=8/bits=24", Formats.F32, 0, new float[1], new float[1]))
                .hasMessageContaining("floats of up to 10 fraction bits");
    }
}
