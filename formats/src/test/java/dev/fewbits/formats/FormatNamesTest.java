package dev.fewbits.formats;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.fewbits.formats.FloatFormat.Specials;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FormatNamesTest {
    @ParameterizedTest
    @CsvSource({
        "float8_e4m3fn, e4m3fn, 8, 448",
        "torch.float8_e4m3fnuz, e4m3fnuz, 8, 240",
        "fp8_e5m2, e5m2, 8, 57344",
        "float8_e5m2fnuz, e5m2fnuz, 8, 57344",
        "float8_e4m3b11fnuz, e4m3b11fnuz, 8, 30",
        "float8_e3m4, e3m4, 8, 15.5",
        "e3m4fn, e3m4fn, 8, 30",
        "e3m4finite, e3m4finite, 8, 31",
        "e4m3b7ieee, e4m3ieee, 8, 240",
        "e4m3nan, e4m3fn, 8, 448",
        "float6_e3m2fn, e3m2, 6, 28",
        "float6_e2m3fn, e2m3, 6, 7.5",
        "float4_e2m1fn, e2m1, 4, 6",
        "fp4, e2m1, 4, 6",
        "e2m1nan, e2m1nan, 4, 4",
        "e1m2, e1m2, 4, 3.5",
        "e11m52, f64, 64, 0x1.fffffffffffffp1023",
        "e2m1b1023, e2m1b1023, 4, 0x1.8p-1020",
        "e2m1b-1, e2m1b-1, 4, 24",
        "float8_e8m0fnu, e8m0, 8, 0x1p127",
        "bfloat16, bf16, 16, 0x1.fep127",
        "e8m7, bf16, 16, 0x1.fep127",
        "float16, f16, 16, 65504",
        "half, f16, 16, 65504",
        "fp32, f32, 32, 0x1.fffffep127",
        "float64, f64, 64, 0x1.fffffffffffffp1023",
        "' int8 ', int8, 8, 127",
        "i4, int4, 4, 7",
        "u8, uint8, 8, 255",
        "uint4b8, uint4b8, 4, 7",
        "uint8b128, uint8b128, 8, 127",
        "int8f6, int8f6, 8, 1.984375",
        "int32, int32, 32, 2147483647"
    })
    void readsEverySpellingInAnyCase(String spelling, String name, int bits, String max) {
        Format format = Format.parse(spelling);
        assertThat(format).hasToString(name).isEqualTo(Format.parse(name));
        assertThat(Format.parse(spelling.toUpperCase(Locale.ROOT))).isEqualTo(format);
        assertThat(format.bits()).isEqualTo(bits);
        assertThat(format.max()).isEqualTo(Double.parseDouble(max));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
                    e4m3 | ambiguous.*e4m3fn .*e4m3fnuz
                    float8_e4m3 | ambiguous.*e4m3ieee
                    FP8 | 'FP8' is ambiguous.*e5m2
                    fp6 | e3m2 or e2m3
                    '' | unknown format ''.*e4m3fn
                    e4m3fx | unknown format 'e4m3fx'.*eXmY
                    int | unknown format 'int'
                    uint4b99999999999 | unknown format
                    float8_e2m1 | contradicts.*4 bits
                    e0m3 | e0m3.*1 to 11 exponent bits
                    e12m3 | e12m3.*1 to 11 exponent bits
                    e5m53 | 0 to 52 mantissa bits
                    e7m0 | e7m0.*nan, fnuz or finite
                    e1m6 | e1m6 has no normal numbers
                    e4m3fnu | has a mantissa
                    e5m2b9999 | bias 9999.*range of a double
                    e5m2b-9999 | bias -9999.*range of a double
                    int1 | 2 to 32 bits, not 1
                    uint33 | 2 to 32 bits, not 33
                    uint4b16 | bias 16
                    int4f5 | 5 fraction bits
                    """)
    void refusesWithTheCause(String name, String message) {
        assertThatThrownBy(() -> Format.parse(name))
                .isInstanceOf(BadInputException.class)
                .hasMessageFindingMatch(message);
    }

    @Test
    void everyFloatFormatHasANameOfItsOwnThatReadsBack() {
        Set<Format> formats = new HashSet<>();
        for (int exponentBits = 2; exponentBits <= 9; exponentBits++) {
            for (int mantissaBits = 0; mantissaBits <= 10; mantissaBits++) {
                for (Specials specials : Specials.values()) {
                    if (specials == (mantissaBits == 0 ? Specials.IEEE : Specials.POWERS_OF_TWO)) {
                        continue;
                    }
                    int middle = 1 << (exponentBits - 1);
                    for (int bias : new int[] {-3, 0, middle - 1, middle}) {
                        Format format = FloatFormat.of(exponentBits, mantissaBits, bias, specials);
                        assertThat(Format.parse(format.name()))
                                .isEqualTo(format)
                                .hasSameHashCodeAs(format);
                        assertThat(formats.add(format)).as("%s is new", format).isTrue();
                    }
                }
            }
        }
    }

    @Test
    void everyIntegerFormatIsWhatItWasMadeOfAndNoOther() {
        List<IntFormat> formats = List.of(
                IntFormat.signed(4),
                IntFormat.signed(5),
                IntFormat.unsigned(4),
                IntFormat.biased(4, 8),
                IntFormat.fixedPoint(4, 4));
        assertThat(formats)
                .extracting(Format::name, IntFormat::isSigned, IntFormat::bias, IntFormat::fractionBits)
                .containsExactly(
                        tuple("int4", true, 0, 0),
                        tuple("int5", true, 0, 0),
                        tuple("uint4", false, 0, 0),
                        tuple("uint4b8", false, 8, 0),
                        tuple("int4f4", true, 0, 4));
        for (Format format : formats) {
            Format parsed = Format.parse(format.name());
            assertThat(formats).filteredOn(parsed::equals).singleElement().isSameAs(format);
            assertThat(parsed).hasSameHashCodeAs(format).isNotEqualTo(Formats.E2M1);
        }
    }

    @Test
    void theConstantsAreWhatTheirNamesSay() throws IllegalAccessException {
        for (var constant : Formats.class.getFields()) {
            assertThat(constant.get(null))
                    .isEqualTo(Format.parse(constant.getName()))
                    .isIn(Formats.common());
        }
    }

    @Test
    void modesReadBackAndListTheChoices() {
        for (Rounding rounding : Rounding.values()) {
            assertThat(Rounding.parse(rounding.toString())).isEqualTo(rounding);
            assertThat(Rounding.parse(rounding.name())).isEqualTo(rounding);
        }
        for (Overflow overflow : Overflow.values()) {
            assertThat(Overflow.parse(overflow.toString())).isEqualTo(overflow);
        }
        assertThatThrownBy(() -> Rounding.parse("nearest")).hasMessageContainingAll("'nearest'", "nearest-even");
        assertThatThrownBy(() -> Overflow.parse("wrap")).hasMessageContainingAll("'wrap'", "saturate", "nonfinite");
    }
}
