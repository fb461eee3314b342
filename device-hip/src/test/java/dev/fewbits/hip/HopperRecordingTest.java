package dev.fewbits.hip;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.formats.Format;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.testing.Fixture;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The emulation gives what an H200's own instructions gave to {@link HopperRecording}. */
class HopperRecordingTest {
    private static Stream<Fixture> records(boolean products) {
        return Fixture.read("hopper-wgmma").stream().filter(record -> record.has("accumulator") == products);
    }

    private static Tensor tensor(Fixture record, String name, long rows) {
        int[] codes =
                LongStream.of(record.bits(name)).mapToInt(code -> (int) code).toArray();
        return Tensor.ofCodes(Format.parse(record.text(name + "-format")), codes, rows, codes.length / rows);
    }

    @Test
    void theHopperModelGivesEveryBitOfWgmmaAndAnExactSumDoesNot() {
        int side = HopperRecording.SIDE;
        assertThat(records(true)).hasSize(12).allSatisfy(record -> {
            Gemm gemm = Gemm.of(tensor(record, "a", side), tensor(record, "b", side))
                    .withStart(tensor(record, "c", side));
            Tensor recorded = tensor(record, "result", side);

            assertThat(gemm.withAccumulator(Accumulator.parse(record.text("accumulator")))
                            .run()
                            .sameBits(recorded))
                    .isTrue();
            assertThat(gemm.withAccumulator(Accumulator.EXACT).run().sameBits(recorded))
                    .isFalse();
        });
    }

    @Test
    void castsGiveEveryBitOfTheConversionInstruction() {
        assertThat(records(false)).hasSize(2).allSatisfy(record -> {
            Tensor recorded = tensor(record, "result", 1);

            assertThat(tensor(record, "a", 1).cast(recorded.format()).sameBits(recorded))
                    .isTrue();
        });
    }
}
