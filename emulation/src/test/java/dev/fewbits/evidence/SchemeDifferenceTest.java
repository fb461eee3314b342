package dev.fewbits.evidence;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.quant.Scheme;
import dev.fewbits.quant.SchemeDifference;
import dev.fewbits.quant.SchemeDifference.Computation;
import dev.fewbits.quant.SchemeDifference.Element;
import dev.fewbits.tensor.Tensor;
import org.junit.jupiter.api.Test;

class SchemeDifferenceTest {
    private static SchemeDifference between(String a, String b, float... values) {
        return SchemeDifference.between(Scheme.parse(a), Scheme.parse(b), Tensor.of(values));
    }

    @Test
    void showsBothComputationsOfTheFirstDifferingCode() {
        SchemeDifference difference = between("mxfp4", "microxcaling:mxfp4", 12, 1, 5, 10);
        assertThat(difference.shareOfCodes()).contains(0.5);
        assertThat(difference.scales()).contains(0L);
        assertThat(difference.values()).isEqualTo(2);
        Element first = difference.first().orElseThrow();
        assertThat(first.index()).isEqualTo(2);
        assertThat(first.a().steps())
                .containsExactly(
                        "block 0 has amax 12.0",
                        "its scale is 2.0, e8m0 code 0x80",
                        "5.0 * 0.5 = 2.5",
                        "rounded nearest-even to 2.0, e2m1 code 0x4",
                        "decodes to 4.0");
        assertThat(first.b().decoded()).isEqualTo(6);
    }

    @Test
    void comparesOnlyWhatIsComparable() {
        SchemeDifference difference = between("int8/row", "int4/group=2", 0, 127, 1, 7);
        assertThat(difference.codes()).isEmpty();
        assertThat(difference.scales()).isEmpty();
        assertThat(between("int8/row", "int4/row", 0, 127, 1, 7)
                        .first()
                        .orElseThrow()
                        .index())
                .isEqualTo(2);
        assertThat(between("int8/row", "int8/token", 0, 127, 1, 7).first()).isEmpty();
    }

    @Test
    void theRetracedNumbersAreThoseThatEachPresetUsed() {
        Tensor source = Tensor.of(Samples.values(2, 3, 200), 3, 200).cast(Formats.BF16);
        for (Scheme preset : Scheme.named()) {
            Element first = SchemeDifference.between(preset, preset.with("round=up"), source)
                    .first()
                    .orElseThrow();
            Computation nearest = first.a();
            assertThat(nearest.decoded())
                    .isEqualTo((float) preset.fakeQuantize(source).get(first.index()));
            if (preset.scaleRule().zeroPoint() == ZeroPoint.NONE
                    || preset.definition().contains("shift=before")) {
                Format format = preset.format();
                assertThat(format.encode(nearest.scaled(), preset.rounding(), Overflow.SATURATE))
                        .as("%s", preset)
                        .isEqualTo(nearest.code());
            }
        }
    }
}
