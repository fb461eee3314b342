package dev.fewbits.twins;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.UnavailableException;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("no-vector-module")
class WithoutVectorModuleTest {
    @Test
    void theLibraryWorksOnTheScalarTwin() {
        assertThat(Backends.java().name()).isEqualTo("scalar");
        assertThat(Scheme.parse("mxfp4").fakeQuantize(new float[] {6, 2.4f, -0.3f}))
                .containsExactly(6, 2, -0.5f);
        Tensor row = Tensor.of(new float[] {1, 2, 3});
        assertThat(Gemm.of(row, row).run().toFloatArray()).containsExactly(14);
    }

    @Test
    void theVectorBackendNeverFallsBack() {
        assertThatThrownBy(() -> Backends.named("vector"))
                .isInstanceOf(UnavailableException.class)
                .hasMessageContaining("--add-modules jdk.incubator.vector");
    }
}
