package dev.fewbits.gemm;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.chips.MatrixModel;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.testing.Fixture;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** The chip models give the bits that executing mmasim gave. */
class SimulatorFixturesTest {
    private static final Set<String> SIMULATED = Set.of("cdna2", "cdna3", "ada", "hopper", "blackwell");

    private static Tensor tensor(Fixture fixture, String key, Format format, String rowsKey) {
        int[] codes =
                Arrays.stream(fixture.bits(key)).mapToInt(bits -> (int) bits).toArray();
        long rows = Long.parseLong(fixture.text(rowsKey));
        return Tensor.ofCodes(format, codes, rows, codes.length / rows);
    }

    private static Operand operand(Fixture fixture, String side, String rowsKey) {
        Tensor codes = tensor(fixture, side, Format.parse(fixture.text(side + "_type")), rowsKey);
        if (!fixture.has("block")) {
            return Operand.of(codes);
        }
        Format scaleFormat = Format.parse(fixture.text("scale_type"));
        Scheme scheme = Scheme.parse(
                codes.format() + "/group=" + fixture.text("block") + "/scale=given/scale-format=" + scaleFormat);
        return Operand.of(
                QuantizedTensor.of(scheme, codes, Scales.of(tensor(fixture, side + "_scale", scaleFormat, rowsKey))));
    }

    @Test
    void everyModelThatItKnowsMatches() {
        Set<MatrixModel> covered = new HashSet<>();
        for (Fixture fixture : Fixture.read("matrix-units")) {
            Gemm gemm = Gemm.of(operand(fixture, "a", "m"), operand(fixture, "b", "n"))
                    .withStart(tensor(fixture, "c", Formats.F32, "m"))
                    .withAccumulator(Accumulator.parse(fixture.text("chip")));
            covered.add(gemm.check().orElseThrow());
            // The simulator leaves the bits of an AMD NaN to the host; the recordings settle those.
            long[] expected = Arrays.stream(fixture.bits("d"))
                    .map(bits -> Float.isNaN(Float.intBitsToFloat((int) bits))
                            ? Integer.toUnsignedLong(gemm.check().orElseThrow().nanBits())
                            : bits)
                    .toArray();
            for (Backend backend : List.of(Backends.scalar(), Backends.java())) {
                Tensor result = backend.run(gemm);
                assertThat(LongStream.range(0, result.size()).map(result::code).toArray())
                        .as("%s on %s", gemm, backend)
                        .containsExactly(expected);
            }
        }
        assertThat(covered)
                .containsAll(MatrixModel.all().stream()
                        .filter(model -> SIMULATED.contains(model.chip()))
                        .toList());
    }
}
