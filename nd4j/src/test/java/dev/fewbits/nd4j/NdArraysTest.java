package dev.fewbits.nd4j;

import static dev.fewbits.testkit.NumericAssertions.assertSameBits;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;
import static org.nd4j.linalg.indexing.NDArrayIndex.point;

import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.Sqnr;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.testkit.AnyTensor;
import java.util.LinkedHashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

class NdArraysTest {
    private static final Scheme SCHEME = Scheme.parse("e4m3fn/group=5");

    private static INDArray array(DataType type, int rows, int columns) {
        return Nd4j.createFromArray(AnyTensor.seeded(rows, rows, columns).toFloatArray())
                .reshape(rows, columns)
                .castTo(type);
    }

    /** Reads each element through ND4J's own indexing. */
    private static Tensor byElement(INDArray array) {
        float[] values = new float[(int) array.length()];
        for (int i = 0; i < values.length; i++) {
            long[] index = new long[array.rank()];
            long rest = i;
            for (int axis = index.length - 1; axis >= 0; rest /= array.size(axis--)) {
                index[axis] = rest % array.size(axis);
            }
            values[i] = (float) array.getDouble(index);
        }
        return Tensor.of(values, array.shape());
    }

    private static Map<String, INDArray> layouts(INDArray whole) {
        Map<String, INDArray> layouts = new LinkedHashMap<>();
        layouts.put("whole", whole);
        layouts.put("fortran", whole.dup('f'));
        layouts.put("transposed", whole.transpose());
        layouts.put("transposed fortran", whole.dup('f').transpose());
        layouts.put("rows", whole.get(interval(3, 9), all()));
        layouts.put("rows of rows", whole.get(interval(3, 9), all()).get(interval(2, 4), all()));
        layouts.put("columns", whole.get(all(), interval(2, 13)));
        layouts.put("fortran columns", whole.dup('f').get(all(), interval(2, 13)));
        layouts.put("strided", whole.get(interval(1, 2, 12), interval(0, 3, 20)));
        layouts.put("row", whole.getRow(5));
        layouts.put("column", whole.getColumn(7));
        layouts.put("column matrix", whole.getColumn(7, true));
        layouts.put("permuted", whole.reshape(3, 4, 20).permute(1, 0, 2));
        layouts.put("matrix of a stack", whole.reshape(3, 4, 20).get(point(2), all(), all()));
        layouts.put("tensor along dimension", whole.reshape(3, 4, 20).tensorAlongDimension(1, 0, 2));
        layouts.put("scalar", whole.get(point(4), point(4)));
        return layouts;
    }

    @ParameterizedTest
    @EnumSource(names = {"FLOAT", "DOUBLE", "HALF", "BFLOAT16"})
    void everyLayoutGivesTheLogicalValues(DataType type) {
        layouts(array(type, 12, 20)).forEach((name, array) -> {
            Tensor expected = byElement(array);
            assertThat(NdArrays.toTensor(array).toFloatArray()).as(name).containsExactly(expected.toFloatArray());
            QuantizedTensor quantized = NdArrays.quantize(array, SCHEME);
            assertSameBits(SCHEME.quantize(expected), quantized);
            INDArray fake = NdArrays.fakeQuantize(array, SCHEME);
            assertSameBits(quantized.dequantize(), byElement(fake));
            assertThat(NdArrays.sqnr(array, fake))
                    .as(name)
                    .isEqualTo(Sqnr.between(NdArrays.toTensor(array), quantized.dequantize()));
            assertSameBits(expected, byElement(array));
        });
    }

    @Test
    void contiguousArraysAreNotCopied() {
        INDArray whole = array(DataType.BFLOAT16, 12, 20);
        Tensor rows = NdArrays.toTensor(whole.get(interval(3, 9), all()));
        whole.putScalar(4, 1, 96);
        assertThat(rows.format()).isEqualTo(Formats.BF16);
        assertThat(rows.get(21)).isEqualTo(96);
    }

    @Test
    void aTensorKeepsItsArrayAlive() throws InterruptedException {
        Tensor tensor = NdArrays.toTensor(array(DataType.FLOAT, 300, 300));
        for (int round = 0; round < 3; round++) {
            System.gc();
            Thread.sleep(20);
            Nd4j.ones(DataType.FLOAT, 300, 300).muli(2);
        }
        assertSameBits(AnyTensor.seeded(300, 300, 300), tensor);
    }

    private static MemoryWorkspace workspace() {
        return Nd4j.getWorkspaceManager()
                .getAndActivateWorkspace(
                        WorkspaceConfiguration.builder().initialSize(1 << 20).build(), "test");
    }

    @Test
    void tensorsOutliveAWorkspaceAndLeakedArraysAreRefused() {
        INDArray leaked;
        Tensor tensor;
        QuantizedTensor quantized;
        Hessian hessian;
        try (MemoryWorkspace _ = workspace()) {
            leaked = array(DataType.FLOAT, 12, 20).dup();
            tensor = NdArrays.toTensor(leaked);
            quantized = NdArrays.quantize(leaked, SCHEME);
            hessian = Hessian.of(leaked);
            assertThat(NdArrays.fakeQuantize(leaked.transpose(), SCHEME).isAttached())
                    .isTrue();
        }
        assertThatThrownBy(() -> NdArrays.quantize(leaked, SCHEME)).hasMessageContaining("detach()");
        try (MemoryWorkspace _ = workspace()) {
            Nd4j.ones(DataType.FLOAT, 100, 100).muli(2);
            assertThatThrownBy(() -> NdArrays.toTensor(leaked)).hasMessageContaining("detach()");
            assertThatThrownBy(() -> NdArrays.toTensor(leaked.getRow(1))).hasMessageContaining("detach()");
        }
        Tensor expected = AnyTensor.seeded(12, 12, 20);
        assertSameBits(expected, tensor);
        assertSameBits(SCHEME.quantize(expected), quantized);
        assertSameBits(
                Gptq.of(Hessian.of(expected)).quantize(expected, SCHEME),
                Gptq.of(hessian).quantize(expected, SCHEME));
    }

    @Test
    void gemmTakesAndGivesArrays() {
        INDArray a = array(DataType.FLOAT16, 20, 7).transpose();
        INDArray b = array(DataType.FLOAT, 9, 20).dup('f');
        QuantizedTensor weights = SCHEME.quantize(byElement(b));
        Gemm both = Gemm.of(SCHEME.quantize(byElement(a)), weights);
        assertSameBits(both.run(), byElement(NdArrays.gemm(a, SCHEME, b, SCHEME)));
        assertSameBits(Gemm.of(byElement(a), weights).run(), byElement(NdArrays.gemm(a, weights)));
        INDArray narrow = NdArrays.gemm(both.withOutput(Formats.BF16));
        assertThat(narrow.dataType()).isEqualTo(DataType.BFLOAT16);
        assertSameBits(both.run().cast(Formats.BF16).cast(Formats.F32), byElement(narrow));
    }

    @Test
    void emptyArraysWorkAndUnusableOnesNameTheCure() {
        assertThat(NdArrays.fakeQuantize(Nd4j.create(DataType.FLOAT, 0, 8), SCHEME)
                        .shape())
                .containsExactly(0, 8);
        assertThat(NdArrays.toTensor(Nd4j.empty(DataType.FLOAT)).size()).isZero();
        assertThatThrownBy(() -> NdArrays.toTensor(Nd4j.zeros(DataType.BOOL, 2)))
                .hasMessageContaining("castTo");
        assertThatThrownBy(() -> NdArrays.toArray(AnyTensor.seeded(1, 2, 2).cast(Formats.E2M1)))
                .hasMessageContaining("f32 first");
        INDArray closed = Nd4j.ones(DataType.FLOAT, 2, 2);
        INDArray row = closed.getRow(1);
        closed.close();
        assertThatThrownBy(() -> NdArrays.quantize(closed, SCHEME)).hasMessageContaining("closed");
        assertThatThrownBy(() -> NdArrays.quantize(row, SCHEME)).hasMessageContaining("closed");
    }
}
