package dev.fewbits.evidence;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.stream.LongStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Taking a quantized tensor apart moves codes and values as indexing an array would.
 *
 * @param rowStep the rows that cannot be parted
 * @param columnStep the columns that cannot be parted
 */
@ParameterizedClass
@CsvSource({
    "e4m3fnuz/tensor, 1, 1",
    "int8/row, 1, 1",
    "int4/token/asym, 1, 1",
    "int3/column, 1, 1",
    "int4/group=5/asym, 1, 5",
    "uint4/group=8/zero=float, 1, 8",
    "e2m3/block=4x3, 4, 3",
    "mxfp4, 1, 32",
    "mxfp6-e3m2/group=3/axis=0, 3, 1",
    "nvfp4, 1, 16",
    "mxfp8/round=stochastic/seed=3, 1, 32"
})
record RearrangingTest(String scheme, int rowStep, int columnStep) {
    private static final long[] SHAPE = {3, 13, 67};

    private QuantizedTensor sample(long... shape) {
        return Scheme.parse(scheme).quantize(Tensor.of(Samples.values(1, shape), shape));
    }

    private int step(int axis) {
        return new int[] {1, rowStep, columnStep}[axis];
    }

    @Test
    void isRebuiltFromItsParts() {
        QuantizedTensor whole = sample(SHAPE);
        Scales scales = Scales.of(whole.scales().multipliers());
        scales = whole.scales().zeroPoints().map(scales::withZeroPoints).orElse(scales);
        scales = whole.scales().tensorScale().map(scales::withTensorScale).orElse(scales);
        Tensor codes = Tensor.of(whole.codes().format(), whole.codes().data(), SHAPE);
        QuantizedTensor rebuilt = QuantizedTensor.of(Scheme.parse(whole.scheme().toString()), codes, scales);
        assertThat(rebuilt.sameBits(whole)).isTrue();
        assertThat(rebuilt.dequantize().toFloatArray())
                .isEqualTo(whole.dequantize().toFloatArray());
    }

    @Test
    void slicesAndJoinsAtEveryBoundaryAndNowhereElse() {
        QuantizedTensor whole = sample(SHAPE);
        for (int each = 0; each < SHAPE.length; each++) {
            int axis = each;
            long length = SHAPE[axis];
            for (long position = 0; position <= Math.min(length, 33); position++) {
                long cut = position;
                if (cut % step(axis) != 0 && cut != length) {
                    assertCutRefused(() -> whole.slice(axis, 0, cut), axis);
                    assertCutRefused(() -> whole.slice(axis, cut, length), axis);
                    continue;
                }
                QuantizedTensor head = whole.slice(axis, 0, cut);
                QuantizedTensor tail = whole.slice(axis - SHAPE.length, cut, length);
                assertHolds(head, whole, axis, LongStream.range(0, cut).toArray());
                assertHolds(tail, whole, axis, LongStream.range(cut, length).toArray());
                assertThat(QuantizedTensor.concat(axis, List.of(head, tail)).sameBits(whole))
                        .isTrue();
            }
        }
    }

    @Test
    void selectsWholeBlocksInAnyOrder() {
        QuantizedTensor whole = sample(SHAPE);
        for (int each = 0; each < SHAPE.length; each++) {
            int axis = each;
            long step = step(axis);
            long lastBlock = (SHAPE[axis] - 1) / step;
            long[] positions = LongStream.of(1, 0, 1, lastBlock)
                    .flatMap(block -> LongStream.range(block * step, Math.min((block + 1) * step, SHAPE[axis])))
                    .toArray();
            assertHolds(whole.select(axis, positions), whole, axis, positions);
            if (step > 1) {
                assertCutRefused(() -> whole.select(axis, 0), axis);
                assertCutRefused(
                        () -> whole.select(axis, LongStream.rangeClosed(1, step).toArray()), axis);
            }
        }
    }

    @Test
    void splitsIntoShardsThatJoinAgain() {
        long[] shape = {3, 3L * rowStep, 3L * columnStep};
        QuantizedTensor whole = sample(shape);
        for (int axis = 0; axis < shape.length; axis++) {
            List<QuantizedTensor> shards = whole.split(axis, 3);
            for (int shard = 0; shard < 3; shard++) {
                long start = (long) shard * step(axis);
                assertHolds(
                        shards.get(shard),
                        whole,
                        axis,
                        LongStream.range(start, start + step(axis)).toArray());
            }
            assertThat(QuantizedTensor.concat(axis, shards).sameBits(whole)).isTrue();
        }
        assertThatThrownBy(() -> whole.split(0, 2))
                .isInstanceOf(BadInputException.class)
                .hasMessageContaining("equal shards");
    }

    @Test
    void aJoinKeepsEveryValueOrIsRefused() {
        QuantizedTensor first = sample(SHAPE);
        QuantizedTensor other = Scheme.parse(scheme).quantize(Tensor.of(Samples.values(2, SHAPE), SHAPE));
        for (int each = 0; each < SHAPE.length; each++) {
            int axis = each;
            boolean sharesAScale = scheme.matches("nvfp4|.*/tensor")
                    || scheme.matches(
                            List.of("", ".*/column", ".*/(row|token).*").get(axis));
            if (SHAPE[axis] % step(axis) != 0 || sharesAScale) {
                assertThatThrownBy(() -> QuantizedTensor.concat(axis, List.of(first, other)))
                        .isInstanceOf(BadInputException.class)
                        .hasMessageFindingMatch("cut through a block|differ");
            } else {
                QuantizedTensor joined = QuantizedTensor.concat(axis, List.of(first, other));
                assertHolds(
                        first, joined, axis, LongStream.range(0, SHAPE[axis]).toArray());
                assertHolds(
                        other,
                        joined,
                        axis,
                        LongStream.range(SHAPE[axis], 2 * SHAPE[axis]).toArray());
            }
        }
    }

    @Test
    void transposesWithoutChangingAValue() {
        QuantizedTensor whole = sample(SHAPE);
        float[] values = whole.dequantize().toFloatArray();
        float[] expected = new float[values.length];
        int rows = (int) SHAPE[1];
        int columns = (int) SHAPE[2];
        for (int i = 0; i < values.length; i++) {
            expected[(i / columns / rows * columns + i % columns) * rows + i / columns % rows] = values[i];
        }
        assertThat(whole.transpose().dequantize().toFloatArray()).isEqualTo(expected);
    }

    private void assertCutRefused(ThrowingCallable cut, int axis) {
        assertThatThrownBy(cut)
                .isInstanceOf(BadInputException.class)
                .hasMessageContainingAll("cut through a block", "multiples of " + step(axis));
    }

    private static void assertHolds(QuantizedTensor part, QuantizedTensor whole, int axis, long[] positions) {
        long[] shape = whole.shape();
        long length = shape[axis];
        long inner = LongStream.of(shape).skip(axis + 1).reduce(1, Math::multiplyExact);
        shape[axis] = positions.length;
        assertThat(part.shape()).isEqualTo(shape);
        float[] wholeValues = whole.dequantize().toFloatArray();
        float[] values = new float[Samples.size(shape)];
        long[] codes = new long[values.length];
        for (int i = 0; i < values.length; i++) {
            long outer = i / inner / positions.length;
            long from = (outer * length + positions[(int) (i / inner % positions.length)]) * inner + i % inner;
            values[i] = wholeValues[(int) from];
            codes[i] = whole.codes().code(from);
        }
        assertThat(Samples.codes(part.codes())).isEqualTo(codes);
        assertThat(part.dequantize().toFloatArray()).isEqualTo(values);
    }
}
