package dev.fewbits.evidence;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.backend.Backend;
import dev.fewbits.formats.Format;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.testing.Fixture;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

/** Every code and scale that the peers were recorded to give, on both backends. */
class PeerSchemesTest {
    private static final List<String> FILES = List.of("torchao-schemes", "other-presets", "gfloat-blocks");

    @ParameterizedTest
    @FieldSource("FILES")
    void matchesThePeer(String file) {
        Map<String, Tensor> inputs = new HashMap<>();
        for (Fixture record : Fixture.read(file)) {
            if (record.has("name")) {
                inputs.put(record.text("name"), tensor(record));
            } else {
                assertMatches(record, inputs.get(record.text("input")));
            }
        }
        assertThat(inputs).isNotEmpty();
    }

    private static void assertMatches(Fixture peer, Tensor input) {
        for (Backend backend : Samples.backends()) {
            String where = peer.text("scheme") + " of " + peer.text("input") + " on " + backend.name();
            QuantizedTensor quantized = Samples.quantize(backend, peer.text("scheme"), input);
            if (peer.has("tensor_scale")) {
                float expected = Float.intBitsToFloat((int) peer.bits("tensor_scale")[0]);
                assertThat(quantized.scales().tensorScale()).as(where).contains(expected);
            }
            assertSame(where + ": scale", quantized.scales().multipliers(), peer.bits("scales"));
            Tensor codes = peer.has("zeros") ? withoutNegativeZeros(quantized.codes()) : quantized.codes();
            assertSame(where + ": code", codes, peer.bits("codes"));
            if (peer.has("zero_points")) {
                assertSame(where + ": zero", quantized.scales().zeroPoints().orElseThrow(), peer.bits("zero_points"));
            }
            if (peer.has("values")) {
                assertSame(where + ": value", Tensor.of(Samples.dequantize(backend, quantized)), peer.bits("values"));
            }
        }
    }

    @Test
    void exactlyThePresetsThatSayTheyWereRunHaveRecordings() {
        Set<Scheme> recorded = FILES.stream()
                .flatMap(file -> Fixture.read(file).stream())
                .filter(record -> !record.has("name"))
                .map(record -> Scheme.parse(record.text("scheme")))
                .collect(Collectors.toSet());
        for (Scheme preset : Scheme.named()) {
            assertThat(preset.provenance().isPresent())
                    .isEqualTo(preset.toString().contains(":"));
            if (preset.provenance().isPresent()) {
                assertThat(recorded.contains(preset))
                        .as("%s", preset)
                        .isEqualTo(preset.provenance().get().wasRun());
            }
        }
    }

    private static Tensor withoutNegativeZeros(Tensor codes) {
        int[] kept = LongStream.range(0, codes.size())
                .mapToInt(i -> codes.get(i) == 0 ? 0 : (int) codes.code(i))
                .toArray();
        return Tensor.ofCodes(codes.format(), kept, codes.shape());
    }

    /** Compares bits, but for those of an f32 NaN, which Java leaves to the processor. */
    private static void assertSame(String what, Tensor actual, long[] expected) {
        assertThat(actual.size()).as(what).isEqualTo(expected.length);
        Format format = actual.format();
        List<String> differences = new ArrayList<>();
        for (int i = 0; i < expected.length && differences.size() < 4; i++) {
            long code = actual.code(i);
            if (code != expected[i]
                    && !(format.bits() == Float.SIZE
                            && Double.isNaN(format.decode(code))
                            && Double.isNaN(format.decode(expected[i])))) {
                differences.add("%d is %x, not %x".formatted(i, code, expected[i]));
            }
        }
        assertThat(differences).as(what).isEmpty();
    }

    private static Tensor tensor(Fixture record) {
        return Tensor.ofCodes(
                Format.parse(record.text("type")),
                Arrays.stream(record.bits("bits")).mapToInt(bits -> (int) bits).toArray(),
                Arrays.stream(record.text("shape").split("x"))
                        .mapToLong(Long::parseLong)
                        .toArray());
    }
}
