package dev.fewbits.checkpoints;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Raw dumps, npz and pickles, as NumPy and PyTorch wrote them. Each holds the numbers 0 to 23. */
class OtherFilesTest {
    private static final String FOLDER = "src/test/resources/fixtures/other-files/";

    @TempDir
    Path scratch;

    private static String read(String source) {
        try (OpenTensor open = Sources.openTensor(source)) {
            Tensor tensor = open.entry().tensor();
            return tensor + " "
                    + Arrays.toString(IntStream.range(0, (int) tensor.size())
                            .map(i -> (int) tensor.get(i))
                            .toArray());
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "bf16/shape=2x2/offset=8 | bf16[2, 2] [4, 5, 6, 7]",
                "BF16/shape=(2, 2)/offset=0x10 | bf16[2, 2] [8, 9, 10, 11]",
                "bf16/shape=2x3/strides=12x1 | bf16[2, 3] [0, 1, 2, 12, 13, 14]",
                "bf16/shape=2,3/strides=1,4/offset=2 | bf16[2, 3] [1, 5, 9, 2, 6, 10]",
                "bf16/shape=2x2x2/strides=0x22x1 | bf16[2, 2, 2] [0, 1, 22, 23, 0, 1, 22, 23]",
                "uint4/shape=2x3/offset=2 | uint4[2, 3] [0, 8, 15, 0, 0, 0]",
                "uint4/shape=2x2/strides=1x2/offset=2 | uint4[2, 2] [0, 15, 8, 3]"
            })
    void readsARawDumpAsDescribed(String description, String expected) {
        assertThat(read(FOLDER + "counting.bin::" + description)).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "counting.bin | describe it, as in",
                "counting.bin::bf16 | describe it, as in",
                "counting.bin::shape=4x6 | state both its format and its shape",
                "counting.bin::f32/shape=4x6 | takes 96 bytes, but it has 48",
                "counting.bin::e4m3fn/shape=4x6 | add /offset=0",
                "counting.bin::bf16/shape=4x6/strides=12x2 | count elements, not bytes",
                "counting.bin::bf16/shape=3x3/strides=999999999999999999x1 | reach past",
                "counting.bin::bf16/shape=4x6/strides=6 | needs as many",
                "counting.bin::bf16/shape=4x-6 | numbers from 0 up",
                "counting.bin::bf16/shape=1/offset=49 | lies beyond",
                "counting.bin::bf16/shape=4x6/stride=6x1 | stride= means nothing",
                "stored.npz#a::skip=1 | skip= means nothing",
                "objects.npz | pickled Python objects",
                "zipped.pt | never loads it. Export it with: python -c",
                "legacy.bin | weights_only=True"
            })
    void refusesWithTheCure(String source, String cure) {
        assertThatThrownBy(() -> read(FOLDER + source))
                .isInstanceOf(BadInputException.class)
                .hasMessageContaining(cure);
    }

    @Test
    void skipsTheArraysOfAnNpzThatHoldNoNumbers() {
        try (Checkpoint mixed = Sources.open(FOLDER + "mixed.npz")) {
            assertThat(mixed.entries())
                    .singleElement()
                    .extracting(entry -> entry.tensor().get(1))
                    .isEqualTo(2.5);
            assertThat(mixed.notes()).hasSize(3).anyMatch(note -> note.startsWith("skipped 'names'"));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"stored.npz", "compressed.npz"})
    void readsEveryArrayOfAnNpz(String file) {
        String counting = Arrays.toString(IntStream.range(0, 24).toArray());
        assertThat(read(FOLDER + file + "#a")).isEqualTo("f32[2, 3, 4] " + counting);
        assertThat(read(FOLDER + file + "#layer/b")).isEqualTo("bf16[2, 3, 4] " + counting);
    }

    @Test
    void storedArraysAreMappedRatherThanCopied() {
        try (OpenTensor open = Sources.openTensor(FOLDER + "stored.npz#a")) {
            assertThat(open.entry().tensor().data().isMapped()).isTrue();
        }
    }

    @Test
    void aDamagedArchiveIsRefusedOrReadAsItWas() throws IOException {
        byte[] whole = Files.readAllBytes(Path.of(FOLDER, "compressed.npz"));
        String expected = read(FOLDER + "compressed.npz#a");
        int refused = 0;
        for (int at = 0; at < whole.length; at++) {
            byte[] damaged = whole.clone();
            damaged[at] ^= 0x41;
            Path file = Files.write(scratch.resolve(at + ".npz"), damaged);
            try {
                assertThat(read(file + "#a")).isEqualTo(expected);
            } catch (BadInputException e) {
                refused++;
            }
        }
        assertThat(refused).isGreaterThan(whole.length / 2);
    }
}
