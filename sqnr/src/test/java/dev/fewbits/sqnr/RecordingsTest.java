package dev.fewbits.sqnr;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.testing.Recordings;
import dev.fewbits.testing.Recordings.Dot;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Every output recorded on a real GPU is matched in every bit by both Java paths, and lies within its bound. */
class RecordingsTest {
    @ParameterizedTest
    @CsvSource({
        "mi300x.txt, cdna3, 62",
        "h100.txt.gz, hopper, 20000",
        "ada.txt.gz, ada, 10000",
        "b200.txt.gz, blackwell, 10000"
    })
    void dotProducts(String file, String accumulator, int count) {
        assertReproduced(Recordings.dots(file), accumulator, count);
    }

    @ParameterizedTest
    @CsvSource({"Ada, ada", "H100, hopper", "B200, blackwell"})
    void tf32DotProducts(String gpu, String accumulator) {
        assertReproduced(Recordings.dots("tf32.txt.gz", gpu), accumulator, 5000);
    }

    @ParameterizedTest
    @CsvSource({"w7900.txt, rdna3, 615", "r9700.txt, rdna4, 205"})
    void radeonDotProducts(String file, String accumulator, int count) {
        assertThat(Recordings.coded(file)).hasSize(count).allSatisfy(words -> {
            Format format = Format.parse(words[1].equals("e4m3") ? "e4m3fn" : words[1]);
            boolean wave64 = words[0].equals("wmma-w64");
            Gemm gemm = Gemm.of(row(format, words[2], wave64), row(format, words[3], wave64))
                    .withStart(row(Formats.F32, words[4], false))
                    .withAccumulator(Accumulator.parse(accumulator));
            assertThatCode(() -> assertReproduced(gemm, row(Formats.F32, words[5], false)))
                    .as(String.join(" ", words))
                    .doesNotThrowAnyException();
        });
    }

    /** A wave of 64 takes its steps in the order of k, so its second and third are exchanged here. */
    private static Tensor row(Format format, String hex, boolean wave64) {
        String[] words = hex.split(",", -1);
        int[] codes = IntStream.range(0, words.length)
                .map(k -> wave64 && k >= 4 && k < 12 ? k ^ 12 : k)
                .map(k -> Integer.parseUnsignedInt(words[k], 16))
                .toArray();
        return Tensor.ofCodes(format, codes, 1, codes.length);
    }

    private static void assertReproduced(List<Dot> dots, String accumulator, int count) {
        assertThat(dots).hasSize(count);
        for (List<Dot> alike : dots.stream()
                .collect(Collectors.groupingBy(dot -> dot.formatA + dot.formatB))
                .values()) {
            Gemm batch = Gemm.of(
                            stack(alike, dot -> dot.a, alike.getFirst().formatA),
                            stack(alike, dot -> dot.b, alike.getFirst().formatB))
                    .withStart(stack(alike, dot -> new float[] {dot.start}, "f32"))
                    .withAccumulator(Accumulator.parse(accumulator));
            int[] recorded = alike.stream().mapToInt(dot -> dot.resultBits).toArray();
            assertReproduced(batch, Tensor.ofCodes(Formats.F32, recorded, batch.shape()));
        }
    }

    @ParameterizedTest
    @CsvSource({
        "e4m3, e4m3fn, fast, hopper",
        "e4m3, e4m3fn, promoted, hopper/promote=128",
        "mixed, e5m2, fast, hopper",
        "mixed, e5m2, promoted, hopper/promote=128"
    })
    void wholeProducts(String name, String formatA, String mode, String accumulator) {
        Gemm gemm = Gemm.of(h200(name + ".a", Format.parse(formatA)), h200(name + ".b", Formats.E4M3FN));
        Tensor recorded = h200(name + "." + mode, Formats.F32);
        assertReproduced(gemm.withAccumulator(Accumulator.parse(accumulator)), recorded);
        assertThat(ErrorStats.between(
                                recorded,
                                gemm.withAccumulator(Accumulator.EXACT).run())
                        .mismatches())
                .as("the recording tells the model from an exact sum")
                .isGreaterThan(recorded.size() * 9 / 10);
    }

    private static void assertReproduced(Gemm gemm, Tensor recorded) {
        for (Backend backend : List.of(Backends.scalar(), Backends.vector())) {
            assertThat(backend.run(gemm).data().mismatch(recorded.data()))
                    .as("first differing byte of %s on %s", gemm, backend)
                    .isEqualTo(-1);
        }
        assertThat(GemmBound.of(gemm).check(recorded).outside()).as("%s", gemm).isZero();
    }

    private static Tensor stack(List<Dot> dots, Function<Dot, float[]> part, String format) {
        int k = part.apply(dots.getFirst()).length;
        float[] values = new float[dots.size() * k];
        for (int i = 0; i < dots.size(); i++) {
            System.arraycopy(part.apply(dots.get(i)), 0, values, i * k, k);
        }
        return Backends.scalar().run(Cast.ieee(Tensor.of(values, dots.size(), 1, k), Format.parse(format)));
    }

    private static Tensor h200(String name, Format format) {
        byte[] bytes = Recordings.h200(name);
        return Tensor.of(format, MemorySegment.ofArray(bytes), 64, bytes.length * 8L / format.bits() / 64);
    }
}
