package dev.fewbits.layout;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.testing.Fixture;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TensorLayoutTest {
    private static Tensor random(Format format, long... shape) {
        long size = Arrays.stream(shape).reduce(1, Math::multiplyExact);
        return Tensor.ofCodes(format, new Random(size).ints(size).toArray(), shape);
    }

    private static byte[] bytes(Tensor tensor) {
        return tensor.data().toArray(JAVA_BYTE);
    }

    private static long[] shape(String text) {
        return Arrays.stream(text.split("x")).mapToLong(Long::parseLong).toArray();
    }

    /** PyTorch's {@code view(lengths).permute(order)}, in which the peers state their layouts. */
    private static byte[] permuted(byte[] source, int[] lengths, int... order) {
        byte[] result = new byte[source.length];
        for (int i = 0; i < result.length; i++) {
            int[] index = new int[lengths.length];
            for (int axis = order.length - 1, rest = i; axis >= 0; rest /= lengths[order[axis--]]) {
                index[order[axis]] = rest % lengths[order[axis]];
            }
            int from = 0;
            for (int axis = 0; axis < lengths.length; axis++) {
                from = from * lengths[axis] + index[axis];
            }
            result[i] = source[from];
        }
        return result;
    }

    private static byte[] padded(Tensor scales, int rows, int columns) {
        byte[] result = new byte[rows * columns];
        Arrays.fill(result, (byte) 0x7F);
        for (int i = 0; i < scales.size(); i++) {
            result[(int) (i / scales.columns() * columns + i % scales.columns())] = (byte) scales.code(i);
        }
        return result;
    }

    @Test
    void matchesThePeersThatWereRun() {
        List<Fixture> records = Fixture.read("layouts");
        assertThat(records).hasSizeGreaterThan(3);
        for (Fixture peer : records) {
            int[] codes = Arrays.stream(peer.bits("codes"))
                    .mapToInt(code -> (int) code)
                    .toArray();
            Tensor logical = Tensor.ofCodes(Format.parse(peer.text("type")), codes, shape(peer.text("shape")));
            byte[] stored = bytes(TensorLayout.parse(peer.text("layout")).apply(logical));
            assertThat(IntStream.range(0, stored.length)
                            .mapToLong(i -> stored[i] & 0xFF)
                            .toArray())
                    .as(peer.text("layout"))
                    .isEqualTo(peer.bits("stored"));
        }
    }

    @ParameterizedTest
    @CsvSource({"e2m1, 128", "e4m3fnuz, 64", "bf16, 32"})
    void preshufflesBytesAsAiterStatesIt(String format, int columns) {
        Tensor b = random(Format.parse(format), 2, 48, columns);
        assertThat(bytes(TensorLayout.PRESHUFFLED.apply(b)))
                .isEqualTo(permuted(bytes(b), new int[] {2, 3, 16, 2, 2, 16}, 0, 1, 3, 4, 2, 5));
    }

    @Test
    void preshufflesScalesAsAiterStatesIt() {
        Tensor scales = random(Formats.E8M0, 70, 11);
        assertThat(bytes(TensorLayout.PRESHUFFLED_32X8.apply(scales)))
                .isEqualTo(permuted(padded(scales, 256, 16), new int[] {8, 2, 16, 2, 2, 4}, 0, 3, 5, 2, 4, 1));
        assertThat(bytes(TensorLayout.PRESHUFFLED_32X4.apply(scales)))
                .isEqualTo(permuted(padded(scales, 96, 12), new int[] {3, 32, 3, 4}, 0, 2, 1, 3));
    }

    @ParameterizedTest
    @CsvSource({
        "row-major, 1032547698badcfe0000000000000000",
        "nibbles-high-first, 0123456789abcdef0000000000000000",
        "nibbles-awq, 20643175a8ecb9fd0000000000000000",
        "nibbles-ggml, 000102030405060708090a0b0c0d0e0f"
    })
    void ordersNibbles(String layout, String expected) {
        int[] counting = Arrays.copyOf(IntStream.range(0, 16).toArray(), 32);
        Tensor stored = TensorLayout.parse(layout).apply(Tensor.ofCodes(Formats.UINT4, counting, 32));
        assertThat(HexFormat.of().formatHex(bytes(stored))).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource({
        "row-major, e3m2, 3x5",
        "column-major, int4, 2x3x5",
        "column-major, f32, 7",
        "nibbles-high-first, e2m1, 2x3x6",
        "nibbles-awq, uint4, 5x24",
        "nibbles-ggml, int4, 3x96",
        "preshuffled, e2m1, 2x32x96",
        "preshuffled, f32, 16x12",
        "preshuffled, int8, 0x16",
        "swizzled-128x4, e4m3fn, 2x130x5",
        "swizzled-128x4, e8m0, 3",
        "preshuffled-32x8, e8m0, 3x257x9",
        "preshuffled-32x4, f32, 33x7"
    })
    void undoInvertsApply(String name, String format, String lengths) {
        TensorLayout layout = TensorLayout.parse(name);
        Tensor logical = random(Format.parse(format), shape(lengths));
        Tensor stored = layout.apply(logical);
        assertThat(stored.shape()).isEqualTo(layout.storedShape(logical.format(), logical.shape()));
        assertThat(layout.undo(stored.reshape(stored.size()), logical.shape()).sameBits(logical))
                .isTrue();
    }

    @Test
    void readsScalesThatEndWithTheirLastTile() {
        Tensor scales = random(Formats.E8M0, 40, 8);
        Tensor twoTiles = TensorLayout.PRESHUFFLED_32X8.apply(scales).slice(0, 0, 64);
        assertThat(TensorLayout.PRESHUFFLED_32X8.undo(twoTiles, 40, 8).sameBits(scales))
                .isTrue();
    }

    @Test
    void refusesWhatALayoutCannotHold() {
        assertThatThrownBy(() -> TensorLayout.NIBBLES_AWQ.apply(random(Formats.INT8, 8)))
                .hasMessageContaining("4-bit codes");
        assertThatThrownBy(() -> TensorLayout.PRESHUFFLED.apply(random(Formats.INT8, 17, 16)))
                .hasMessageContaining("whole tiles of 16x16");
        assertThatThrownBy(() -> TensorLayout.PRESHUFFLED.apply(random(Formats.E3M2, 16, 64)))
                .hasMessageContaining("runs of 16 bytes");
        assertThatThrownBy(() -> TensorLayout.SWIZZLED_128X4.undo(random(Formats.E8M0, 5, 3), 5, 3))
                .hasMessageContaining("is stored as [128, 4]");
    }
}
