package dev.fewbits.hip;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.UnavailableException;
import dev.fewbits.formats.BadInputException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OpeningTest {
    @TempDir
    Path folder;

    @Test
    void theServiceLoaderFindsTheBackend() {
        assertThat(Backends.names()).contains("hip");
    }

    @Test
    void aMissingLibraryIsToldFromABrokenOne() throws IOException {
        Path broken = Files.writeString(folder.resolve("libcuda.so"), "");
        Path absent = folder.resolve("libamdhip64.so");

        assertThatThrownBy(() -> HipBackend.open(
                        Map.of("FEWBITS_HIP_LIBRARY", absent.toString(), "FEWBITS_CUDA_LIBRARY", broken.toString())))
                .isInstanceOf(UnavailableException.class)
                .hasMessageContaining("AMD: no library: libamdhip64.so was not found. Tried " + absent + ". ")
                .hasMessageContaining(broken + " (exists, but");
    }

    @ParameterizedTest
    @CsvSource({"FEWBITS_GPU, -1", "FEWBITS_GPU, first", "FEWBITS_GPU_KERNELS, all"})
    void aBadSettingIsNamed(String variable, String value) {
        assertThatThrownBy(() -> HipBackend.open(Map.of(variable, value)))
                .isInstanceOf(BadInputException.class)
                .hasMessageContainingAll(variable, value);
    }

    @Test
    void theRealRuntimeSaysThatThereIsNoSuchDevice() {
        Map<String, String> environment = Map.of(
                "FEWBITS_HIP_LIBRARY",
                        Toolchains.file("rocm/lib/libamdhip64.so.6").toString(),
                "FEWBITS_CUDA_LIBRARY", folder.resolve("absent").toString(),
                "FEWBITS_GPU", "999");

        assertThatThrownBy(() -> HipBackend.open(environment)).hasMessageContaining("AMD: no device");
    }
}
