package dev.fewbits.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("small-heap")
class HugeTensorTest {
    @TempDir
    Path folder;

    @Test
    void analyzesMoreThanTwoBillionElementsInASmallHeap() throws IOException {
        long elements = 32_769L * 65_536;
        byte[] header = ("{\"w\":{\"dtype\":\"BF16\",\"shape\":[32769,65536],\"data_offsets\":[0," + 2 * elements
                        + "]}}")
                .getBytes(UTF_8);
        Path file = folder.resolve("sparse.safetensors");
        try (RandomAccessFile out = new RandomAccessFile(file.toFile(), "rw")) {
            out.writeLong(Long.reverseBytes(header.length));
            out.write(header);
            // 17 at the start becomes 16 in MXFP8. 480 at the end is clipped to 448.
            out.writeShort(Short.reverseBytes((short) 0x4188));
            out.seek(8 + header.length + 2 * (elements - 1));
            out.writeShort(Short.reverseBytes((short) 0x43F0));
        }
        JsonNode result = Run.json(0, "analyze", file, "--schemes", "mxfp8")
                .get("results")
                .get(0);
        assertThat(Runtime.getRuntime().maxMemory()).isLessThanOrEqualTo(256L << 20);
        assertThat(result.get("elements").asLong()).isEqualTo(elements).isGreaterThan(1L << 31);
        assertThat(result.get("max_error_index").asLong()).isEqualTo(elements - 1);
        assertThat(result.get("sqnr_db").asDouble())
                .isCloseTo(10 * Math.log10((17.0 * 17 + 480 * 480) / (1 + 32 * 32)), within(1e-9));
    }
}
