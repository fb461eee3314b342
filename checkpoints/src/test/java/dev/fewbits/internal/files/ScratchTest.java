package dev.fewbits.internal.files;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;

class ScratchTest {
    @Test
    void aLargePieceStartsAsZerosEachTimeAndEndsWithItsScratch() {
        assertThat(Scratch.class.getModule().isNativeAccessEnabled()).isTrue();
        MemorySegment zeros = MemorySegment.ofArray(new byte[5_000_001]);
        for (int round = 0; round < 3; round++) {
            MemorySegment piece;
            try (Scratch scratch = new Scratch()) {
                piece = scratch.allocate(zeros.byteSize(), Long.BYTES);
                assertThat(piece.mismatch(zeros)).isEqualTo(-1);
                assertThat(piece.isAccessibleBy(new Thread())).isTrue();
                piece.fill((byte) 1);
            }
            assertThat(piece.scope().isAlive()).isFalse();
        }
    }
}
