package dev.fewbits.checkpoints;

import static dev.fewbits.checkpoints.Samples.FILES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.tensor.Tensor;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NpyTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "float64.npy",
                "float32.npy",
                "float16.npy",
                "bfloat16.npy",
                "float8_e5m2.npy",
                "float8_e4m3fn.npy::e4m3fn",
                "float8_e4m3fnuz.npy::e4m3fnuz",
                "float8_e5m2fnuz.npy::e5m2fnuz",
                "float4_e2m1fn.npy::e2m1",
                "float6_e3m2fn.npy::e3m2"
            })
    void readsWhatNumpyAndMlDtypesWrite(String file) {
        assertThat(Samples.values(FILES + "/" + file)).containsExactly(0.5f, -1, 1.5f, 2, -3, 6);
    }

    @ParameterizedTest
    @ValueSource(strings = {"fortran", "big-endian", "fortran-big-endian", "int64", "version3"})
    void readsEveryOrderAsRowMajor(String kind) {
        try (OpenTensor open = Sources.openTensor(FILES + "/counting-" + kind + ".npy")) {
            Tensor tensor = open.entry().tensor();
            assertThat(tensor.shape()).containsExactly(2, 3, 4);
            assertThat(LongStream.range(0, 24)).allMatch(i -> tensor.get(i) == (double) i);
        }
    }

    @Test
    void readsScalarsAndNarrowIntegers() {
        assertThat(Samples.values(FILES + "/scalar.npy")).containsExactly(7);
        assertThat(Samples.values(FILES + "/int4.npy::int4")).containsExactly(0, -2, 1, 2, -4, 6);
    }

    @Test
    void neverGuessesAFormat() {
        assertThatThrownBy(() -> Samples.values(FILES + "/float8_e4m3fn.npy"))
                .hasMessageContaining("float8_e4m3fn.npy::e4m3fn");
        assertThatThrownBy(() -> Samples.values(FILES + "/float8_e4m3fn.npy::e2m1"))
                .hasMessageContaining("no e2m1 code");
        assertThatThrownBy(() -> Samples.values(FILES + "/float16.npy::bf16")).hasMessageContaining("cannot hold bf16");
    }

    @Test
    void refusesWhatIsNoArrayOfNumbers() {
        Samples.assertRefused(FILES.resolve("objects.npy"), "pickled");
        Samples.assertRefused(FILES.resolve("structured.npy"), "no plain element type");
    }
}
