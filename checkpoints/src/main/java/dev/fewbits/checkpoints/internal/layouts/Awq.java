package dev.fewbits.checkpoints.internal.layouts;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.Arrays;

/** AWQ's GEMM layout: 4-bit codes and zero points, both packed along the output in an interleaved order. */
final class Awq extends LayerLayout {
    private static final int PER_WORD = 8;
    /** Where in a word each of its eight columns lies. */
    private static final int[] SHIFT_OF_COLUMN = {0, 16, 4, 20, 8, 24, 12, 28};

    private static final int BAND = 64;

    Awq(Contents contents) {
        super(contents);
        Layouts.oneOf(settings, "version", "gemm");
        Layouts.oneOf(settings, "format", "gemm");
        Layouts.oneOf(settings, "checkpoint_format", "gemm");
        Layouts.oneOf(settings, settings.has("w_bit") ? "w_bit" : "bits", "4");
    }

    @Override
    public String name() {
        return "awq";
    }

    @Override
    Weight read(Layer layer) {
        int group = Layouts.number(settings, "group_size", "q_group_size");
        StoredTensor words = layer.takeMatrix("qweight", DType.I32);
        StoredTensor multipliers = layer.takeMatrix("scales");
        StoredTensor zeros = layer.takeMatrix("qzeros", DType.I32);
        long width = words.shape()[1];
        long[] shape = {width * PER_WORD, words.shape()[0]};
        Scheme scheme = scheme(Formats.UINT4, (group == -1 ? "row" : "group=" + group) + "/asym", multipliers);
        long groups = scheme.grid(shape).gridColumns();
        String cause = scheme + " on " + Arrays.toString(shape);
        Layer.requireShape(multipliers, cause, groups, shape[0]);
        Layer.requireShape(zeros, cause, groups, width);
        return layer.entry(shape, scheme, memory -> {
            Tensor zeroPoints = PackedWords.gather(
                    Formats.UINT8,
                    shape[0],
                    groups,
                    memory,
                    (row, column) -> nibble(
                            PackedWords.word(zeros.data(), column * width + row / PER_WORD), (int) (row % PER_WORD)));
            return QuantizedTensor.of(
                    scheme,
                    codes(words.data(), shape, memory),
                    Scales.of(multipliers.tensor().transpose()).withZeroPoints(zeroPoints));
        });
    }

    private static int nibble(int word, int column) {
        return (word >>> SHIFT_OF_COLUMN[column]) & 0xF;
    }

    /** Transposes in bands of input positions, so that both sides stay in the cache. */
    private static Tensor codes(MemorySegment words, long[] shape, SegmentAllocator memory) {
        Tensor codes = Tensor.allocate(Formats.UINT4, memory, shape);
        MemorySegment bytes = codes.data();
        long width = shape[0] / PER_WORD;
        long in = shape[1];
        long rowBytes = Packing.rowBytes(Formats.UINT4, in);
        for (long start = 0; start < in; start += BAND) {
            for (long word = 0; word < width; word++) {
                for (long k = start; k < Math.min(start + BAND, in); k += 2) {
                    int even = PackedWords.word(words, k * width + word);
                    int odd = k + 1 < in ? PackedWords.word(words, (k + 1) * width + word) : 0;
                    for (int column = 0; column < PER_WORD; column++) {
                        bytes.set(JAVA_BYTE, (word * PER_WORD + column) * rowBytes + k / 2, (byte)
                                (nibble(even, column) | (nibble(odd, column) << 4)));
                    }
                }
            }
        }
        return codes;
    }
}
