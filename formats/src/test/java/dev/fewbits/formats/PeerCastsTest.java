package dev.fewbits.formats;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.testing.Fixture;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Decoding and casting against the recorded outputs of ml_dtypes and gfloat. */
class PeerCastsTest {
    private static final Map<String, Rounding> GFLOAT_MODES = Map.of(
            "TiesToEven", Rounding.NEAREST_EVEN,
            "TiesToAway", Rounding.NEAREST_AWAY,
            "TowardZero", Rounding.TOWARD_ZERO,
            "TowardPositive", Rounding.UP,
            "TowardNegative", Rounding.DOWN);

    static Stream<Named<Fixture>> mlDtypesDecodes() {
        return records("ml_dtypes-casts")
                .filter(each -> each.getPayload().text("kind").equals("decode"));
    }

    static Stream<Named<Fixture>> mlDtypesCasts() {
        return records("ml_dtypes-casts")
                .filter(each -> each.getPayload().text("kind").equals("cast"));
    }

    static Stream<Named<Fixture>> gfloatCasts() {
        return records("gfloat-casts");
    }

    @ParameterizedTest
    @MethodSource("mlDtypesDecodes")
    void decodesAsMlDtypesDoes(Fixture peer) {
        assertThat(Arrays.stream(peer.bits("codes"))
                        .mapToObj(format(peer)::decode)
                        .toList())
                .isEqualTo(Arrays.stream(peer.bits("f64"))
                        .mapToObj(Double::longBitsToDouble)
                        .toList());
    }

    @ParameterizedTest
    @MethodSource("mlDtypesCasts")
    void castsAsMlDtypesDoes(Fixture peer) {
        FloatFormat format = (FloatFormat) format(peer);
        Overflow overflow = format.hasNaN() ? Overflow.NON_FINITE : Overflow.SATURATE;
        long[] inputs = peer.bits("f32");
        long[] codes = peer.bits("codes");
        List<String> differences = new ArrayList<>();
        for (int i = 0; i < inputs.length; i++) {
            float value = Float.intBitsToFloat((int) inputs[i]);
            if (Float.isNaN(value) && !format.hasNaN()) {
                continue; // ml_dtypes makes a number of it, and fewbits refuses
            }
            long code = format.encode(value, Rounding.NEAREST_EVEN, overflow);
            if (code != codes[i]) {
                differences.add(Float.toHexString(value) + ": " + code + ", not " + codes[i]);
            }
        }
        assertThat(differences).isEmpty();
    }

    @ParameterizedTest
    @MethodSource("gfloatCasts")
    void roundsAsGfloatDoes(Fixture peer) {
        Format format = format(peer);
        double[] inputs = Arrays.stream(peer.bits("f64"))
                .mapToDouble(Double::longBitsToDouble)
                .toArray();
        List<String> modes =
                peer.fields().keySet().stream().filter(key -> key.contains("/")).toList();
        assertThat(modes).hasSizeGreaterThanOrEqualTo(GFLOAT_MODES.size());
        for (String mode : modes) {
            String[] parts = mode.split("/", 2);
            long[] codes = peer.bits(mode);
            for (int i = 0; i < inputs.length; i++) {
                long code = format.encode(inputs[i], GFLOAT_MODES.get(parts[0]), Overflow.parse(parts[1]));
                if (parts[0].equals("TiesToAway") && Math.abs(inputs[i]) == Math.nextDown(format.minPositive() / 2)) {
                    // gfloat adds 0.5 in f64, which carries this one value over the tie that it lies below.
                    assertThat(Math.abs(format.decode(codes[i]))).isEqualTo(format.minPositive());
                    assertThat(Math.abs(format.decode(code))).isZero();
                    continue;
                }
                // Boxed values, which tell every two codes apart but NaNs: gfloat picks another of those.
                assertThat((Object) format.decode(code))
                        .as("%s, %s", inputs[i], mode)
                        .isEqualTo(format.decode(codes[i]));
            }
        }
    }

    private static Stream<Named<Fixture>> records(String file) {
        return Fixture.read(file).stream().map(record -> Named.of(record.text("format"), record));
    }

    private static Format format(Fixture peer) {
        // Bare e4m3 is refused as ambiguous.
        return Format.parse(peer.text("format").replaceFirst("e4m3$", "e4m3ieee"));
    }
}
