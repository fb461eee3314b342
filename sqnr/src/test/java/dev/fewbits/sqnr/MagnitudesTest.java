package dev.fewbits.sqnr;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.backend.ErrorSums;
import dev.fewbits.noise.Distribution;
import dev.fewbits.noise.Draw;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.Magnitudes.Bin;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MagnitudesTest {
    @ParameterizedTest
    @ValueSource(
            strings = {"mxfp4", "mxfp8/axis=0", "nvfp4", "int4/tensor", "int4/block=7x50/asym", "int4/row/zero=float"})
    void binsAddUpToTheSweepsCounts(String name) {
        Tensor values = Draw.from(Distribution.studentT(3, 1), 1, 600, 130).reshape(3, 200, 130);
        ErrorSums sums =
                Sweep.of(Scheme.parse(name)).measure(values).getFirst().errors().sums();
        List<Bin> bins = Magnitudes.histogram(values, Scheme.parse(name));
        assertThat(bins.stream().mapToLong(Bin::count).sum()).isEqualTo(sums.count());
        assertThat(bins.stream().mapToLong(Bin::flushed).sum()).isEqualTo(sums.flushed());
        assertThat(bins.stream().mapToLong(Bin::clipped).sum()).isEqualTo(sums.clipped());
    }

    @Test
    void valuesLandInTheirBins() {
        List<Bin> bins = Magnitudes.histogram(Tensor.of(new float[] {0, 0.2f, -7.5f, 1}), Scheme.parse("mxfp4"));
        assertThat(bins.stream().filter(bin -> bin.count() > 0))
                .containsExactly(new Bin(0.1875, 0.21875, 1, 1, 0), new Bin(1, 1.25, 1, 0, 0), new Bin(7, 8, 1, 0, 1));
        assertThat(Magnitudes.histogram(Tensor.of(new float[4]), Scheme.parse("mxfp4")))
                .isEmpty();
    }
}
