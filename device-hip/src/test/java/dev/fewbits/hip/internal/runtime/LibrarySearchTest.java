package dev.fewbits.hip.internal.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LibrarySearchTest {
    @Test
    void aStatedRootComesFirstWithItsNewestVersionFirst(@TempDir Path root) throws IOException {
        Path lib = Files.createDirectory(root.resolve("lib"));
        for (String version : List.of("9", "10", "6", "6.3.42134", "bak")) {
            Files.createFile(lib.resolve("libamdhip64.so." + version));
        }

        assertThat(LibrarySearch.HIP.candidates(new Settings(Map.of("ROCM_PATH", root.toString()))))
                .containsExactly(
                        lib + "/libamdhip64.so",
                        lib + "/libamdhip64.so.10",
                        lib + "/libamdhip64.so.9",
                        lib + "/libamdhip64.so.6",
                        root + "/lib64/libamdhip64.so",
                        "libamdhip64.so",
                        "libamdhip64.so.8",
                        "libamdhip64.so.7",
                        "libamdhip64.so.6");
        assertThat(LibrarySearch.HIP.candidates(new Settings(Map.of())))
                .startsWith("libamdhip64.so")
                .contains("/opt/rocm/lib/libamdhip64.so");
    }

    @Test
    void anOverrideIsTheOnlyCandidateUnlessItIsBlank() {
        assertThat(LibrarySearch.NVRTC.candidates(new Settings(Map.of("FEWBITS_NVRTC_LIBRARY", "/a/b.so"))))
                .containsExactly("/a/b.so");
        assertThat(LibrarySearch.NVRTC.candidates(new Settings(Map.of("FEWBITS_NVRTC_LIBRARY", " "))))
                .startsWith("libnvrtc.so");
    }
}
