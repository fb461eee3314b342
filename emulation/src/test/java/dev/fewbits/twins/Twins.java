package dev.fewbits.twins;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Request;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.util.Optional;

/** Holds one backend against another, byte for byte, in memory that starts out dirty. */
final class Twins {
    private static final SegmentAllocator DIRTY =
            (bytes, alignment) -> Tensor.HEAP.allocate(bytes, alignment).fill((byte) 0xA5);

    private Twins() {}

    /** Returns the result, or empty if both refused the request in the same words. */
    static <R> Optional<R> agree(Request<R> request) {
        return agree(request, Backends.scalar(1), Backends.vector(3));
    }

    static <R> Optional<R> agree(Request<R> request, Backend first, Backend second) {
        Object expected = outcome(first, request, Tensor.HEAP);
        Object actual = outcome(second, request, DIRTY);
        if (expected instanceof Tensor want && actual instanceof Tensor got) {
            assertSameBytes(request, want, got);
        } else if (expected instanceof QuantizedTensor want && actual instanceof QuantizedTensor got) {
            assertSameBytes(request, want.scales().multipliers(), got.scales().multipliers());
            want.scales()
                    .zeroPoints()
                    .ifPresent(zeros -> assertSameBytes(
                            request, zeros, got.scales().zeroPoints().orElseThrow()));
            assertSameBytes(request, want.codes(), got.codes());
            assertThat(got.sameBits(want)).as("%s", request).isTrue();
        } else {
            assertThat(actual).as("%s", request).isEqualTo(expected);
        }
        return expected instanceof String
                ? Optional.empty()
                : Optional.of(request.resultType().cast(expected));
    }

    private static Object outcome(Backend backend, Request<?> request, SegmentAllocator memory) {
        try {
            return backend.run(request, memory);
        } catch (BadInputException e) {
            return e.getMessage();
        }
    }

    private static void assertSameBytes(Request<?> request, Tensor want, Tensor got) {
        assertThat(got.toString()).isEqualTo(want.toString());
        if (got.data().mismatch(want.data()) < 0) {
            return;
        }
        for (long i = 0; i < want.size(); i++) {
            assertThat(Long.toHexString(got.code(i)))
                    .as("%s: %s at %d", request, want, i)
                    .isEqualTo(Long.toHexString(want.code(i)));
        }
        throw new AssertionError(request + ": the padding differs");
    }
}
