package dev.fewbits.twins;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.backend.Measure;
import dev.fewbits.backend.Quantize;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Large tensors get larger tiles, and compiled loops that fetch ahead. */
@Tag("slow")
class LargeTensorsTest {
    private static final Tensor VALUES = Samples.NORMAL.tensor(1, Formats.BF16, 2_150_400);

    @ParameterizedTest
    @CsvSource({
        "mxfp4, 525, 4096",
        "nvfp4/tensor-amax=9, 700, 3072",
        "int4/group=128/asym, 21, 102400",
        "e4m3fn/row, 96, 22400",
        "e4m3fn/block=8x128, 4096, 525",
        "int3/group=24, 2048, 1050",
        "int4/row/scale=mse, 525, 4096"
    })
    void rowsGetTheCodesThatTheyGetAlone(String text, int rows, int columns) {
        Tensor source = VALUES.reshape(rows, columns);
        Scheme scheme = Scheme.parse(text);
        QuantizedTensor whole = Backends.vector(3).run(Quantize.of(source, scheme));
        Tensor values = Backends.vector(3).run(new Dequantize(whole, Formats.F32));
        for (int first = 0; first < rows; first += 8) {
            int end = Math.min(first + 8, rows);
            QuantizedTensor alone = Backends.scalar().run(Quantize.of(source.slice(0, first, end), scheme));
            assertThat(whole.codes().slice(0, first, end).sameBits(alone.codes()))
                    .as("codes from row %d", first)
                    .isTrue();
            assertThat(values.slice(0, first, end).sameBits(Backends.scalar().run(new Dequantize(alone, Formats.F32))))
                    .as("values from row %d", first)
                    .isTrue();
        }
        assertThat(Twins.agree(new Measure(Quantize.of(source, scheme)))).isPresent();
    }

    @Test
    void castsAgreeAroundValuesThatAreNotFinite() {
        Tensor broken = Tensor.concat(0, List.of(VALUES, Samples.BROKEN.tensor(2, Formats.BF16, 9001)));
        assertThat(Twins.agree(Cast.ieee(broken, Formats.E5M2))).isPresent();
    }
}
