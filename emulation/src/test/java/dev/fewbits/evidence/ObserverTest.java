package dev.fewbits.evidence;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.CompareQuantized;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.Observer;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ObserverTest {
    private static final List<Tensor> BATCHES = LongStream.of(3, 1500, 1, 40)
            .mapToObj(
                    rows -> Tensor.of(Samples.values(rows, rows, 48), rows, 48).cast(Formats.BF16))
            .toList();
    private static final Tensor JOINED = Tensor.concat(0, BATCHES);

    private static Observer observing(String scheme, List<Tensor> batches) {
        Observer observer = Observer.of(Scheme.parse(scheme));
        batches.forEach(observer::observe);
        return observer;
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "e4m3fnuz/tensor/max=224",
                "uint8/column/asym",
                "int4/column/zero=float",
                "mxfp8/tensor/scale=rceil",
                "compressed-tensors:fp8-tensor",
                "compressed-tensors:nvfp4",
                "nvfp4/scale=mse",
                "int8/tensor/percentile=99.9",
                "uint8/tensor/asym/percentile=99"
            })
    void findsWhatTheJoinedBatchesGive(String scheme) {
        QuantizedTensor expected = Scheme.parse(scheme).quantize(JOINED);
        for (List<Tensor> order : List.of(BATCHES, BATCHES.reversed())) {
            QuantizedTensor last = observing(scheme, order).quantize(BATCHES.getLast());
            QuantizedTensor slice = expected.slice(0, JOINED.rows() - 40, JOINED.rows());
            assertThat(last.scales().sameBits(slice.scales())).isTrue();
            assertThat(last.codes().sameBits(slice.codes())).isTrue();
        }
    }

    private static double noise(QuantizedTensor quantized) {
        return Backends.java().run(new CompareQuantized(JOINED, quantized)).noise();
    }

    @ParameterizedTest
    @ValueSource(strings = {"int4/tensor", "uint4/tensor/asym", "mxfp4/tensor"})
    void theSearchIsAsGoodAsOnTheJoinedBatches(String fixed) {
        double calibrated = noise(observing(fixed + "/scale=mse", BATCHES).quantize(JOINED));
        assertThat(calibrated)
                .isLessThanOrEqualTo(noise(Scheme.parse(fixed + "/scale=mse").quantize(JOINED)))
                .isLessThanOrEqualTo(noise(Scheme.parse(fixed).quantize(JOINED)));
    }

    @Test
    void aMovingAverageStartsFromTheFirstBatch() {
        Observer observer = Observer.movingAverage(Scheme.parse("int8/tensor"), 0.25)
                .observe(Tensor.of(new float[] {127, -1}))
                .observe(Tensor.of(new float[] {635, -1}));
        assertThat(observer.scales().multipliers().get(0)).isEqualTo(2);
    }

    @Test
    void columnScalesServeEveryMatrixOfABatch() {
        Observer observer = observing("uint8/column/asym", BATCHES);
        Tensor batch = BATCHES.getLast();
        assertThat(Samples.codes(observer.quantize(batch.reshape(2, 4, 5, 48)).codes()))
                .isEqualTo(Samples.codes(observer.quantize(batch).codes()));
    }

    @Test
    void aRefusedBatchCountsForNothing() {
        Observer observer = observing("int8/tensor/percentile=75", List.of(Tensor.of(new float[] {127, 127})));
        assertThatThrownBy(() -> observer.observe(Tensor.of(new float[] {1e9f, Float.NaN})))
                .hasMessageContaining("NaN at index 1");
        assertThat(observer.scales().multipliers().get(0)).isEqualTo(1);
    }

    @Test
    void refusesWhatCannotBeStatic() {
        assertThatThrownBy(() -> Observer.of(Scheme.parse("int8/token")))
                .hasMessageContaining("Use /tensor or /column");
        assertThatThrownBy(() -> Observer.of(Scheme.parse("int8/column/scale=mse")))
                .hasMessageContaining("join the batches");
        assertThatThrownBy(() -> Observer.of(Scheme.parse("int8/tensor")).scales())
                .hasMessageContaining("observe first");
        assertThatThrownBy(() -> observing("int8/column", BATCHES).observe(Tensor.of(new float[5])))
                .hasMessageContaining("had 48 columns");
    }
}
