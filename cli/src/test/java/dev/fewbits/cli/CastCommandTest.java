package dev.fewbits.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CastCommandTest {
    @ParameterizedTest
    @CsvSource({
        "e4m3fn,saturate,465,126,448.0,clamped",
        "e4m3fn,nonfinite,464,126,448.0,clamped",
        "e4m3fn,nonfinite,465,127,NaN,overflow",
        "e4m3fn,saturate,-1e-4,128,-0.0,underflow",
        "E4M3FNUZ,saturate,-1e-4,0,0.0,underflow",
        "e4m3fnuz,saturate,-0.0,0,0.0,exact",
        "e5m2,nonfinite,-inf,252,-Infinity,exact",
        "e5m2,saturate,-Infinity,251,-57344.0,clamped",
        "e4m3fn,saturate,NaN,127,NaN,nan",
        "e2m1,saturate,2.5,4,2.0,tie",
        "e2m1,saturate,-.7,9,-0.5,rounded",
        "int4,saturate,\u22123,13,-3.0,exact",
        "e8m0,saturate,0,255,NaN,no-code",
        "f64,saturate,-2,13835058055282163712,-2.0,exact"
    })
    void givesTheCodeTheValueAndTheReason(
            String format, String overflow, String input, String code, String value, String reason) throws IOException {
        JsonNode result = Run.json(0, "cast", "--format", format, "--overflow", overflow, input)
                .get("results")
                .get(0);
        assertThat(result.get("code").isIntegralNumber()).isTrue();
        assertThat(Stream.of("code", "value", "reason")
                        .map(field -> result.get(field).asText()))
                .containsExactly(code, value, reason);
    }

    @Test
    void showsBitsAndNeighbours() {
        assertThat(Run.of("cast", "--format", "e4m3fn", "17").out())
                .containsPattern("17 +16 +0x58 +0 1011 000 +16 +18 +a tie");
    }

    @Test
    void decodesCodesInAnyBaseAndTakesPastedLists() throws IOException {
        assertThat(Run.json(0, "cast", "--format", "e4m3fnuz", "--decode", "0x80", "127", "0b1000000")
                        .findValuesAsText("value"))
                .containsExactly("NaN", "240.0", "1.0");
        assertThat(Run.json(0, "cast", "--format", "e2m1", "[0.5,", "-1.5,3.0]").findValuesAsText("value"))
                .containsExactly("0.5", "-1.5", "3.0");
    }

    @Test
    void refusesWhatIsAmbiguousOrNoNumber() {
        Run.of("cast", "--format", "e4m3", "1").isRefused("e4m3fn", "e4m3fnuz");
        Run.of("cast", "--format", "e2m1", "1,5").isRefused("1,5", "decimal point");
        Run.of("cast", "--format", "e2m1", "1f").isRefused("1f");
        Run.of("cast", "--format", "e2m1", "nan").isRefused("NaN");
        Run.of("cast", "--format", "e2m1", "--decode", "16").isRefused("0 to 15");
        Run.of("cast", "--format", "e2m1", "--decod", "1").isRefused("unknown option");
    }

    @Test
    void theShortcutPrintsWhatTheParserDoes() {
        for (String rest : List.of(
                "957 -1e-4 .5", "3 --decode --json", "--json 17", "1,5", "999 --decode", "1 --json --json", "1 -h")) {
            assertThat(Run.of((Object[]) ("cast --format e4m3fn " + rest).split(" ", -1)))
                    .isEqualTo(Run.of((Object[]) ("cast --seed 0 --format e4m3fn " + rest).split(" ", -1)));
        }
    }
}
