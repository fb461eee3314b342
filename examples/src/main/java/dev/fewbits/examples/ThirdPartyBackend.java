package dev.fewbits.examples;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.BackendProvider;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Request;
import dev.fewbits.backend.UnavailableException;
import dev.fewbits.crosscheck.Cases;
import dev.fewbits.crosscheck.Crosscheck;
import dev.fewbits.formats.Formats;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.Optional;

/** A backend with one kernel, which decodes MI300's FP8. It is found by name and held to the cases of every backend. */
public final class ThirdPartyBackend implements Backend {
    private static final String NAME = "example";

    /** Listed in META-INF/services/dev.fewbits.backend.BackendProvider. */
    public static final class Provider implements BackendProvider {
        @Override
        public String name() {
            return NAME;
        }

        @Override
        public Backend open() {
            return new ThirdPartyBackend();
        }
    }

    private ThirdPartyBackend() {}

    static void main() {
        try (Backend backend = Backends.named(NAME)) {
            System.out.println(Crosscheck.run(backend, Cases.matching(0, List.of("cast:*e4m3fnuz*"))));
        }
    }

    @Override
    public String name() {
        return NAME;
    }

    @Override
    public Optional<String> refusal(Request<?> request) {
        boolean able = request instanceof Cast cast
                && cast.source().format().equals(Formats.E4M3FNUZ)
                && cast.format().equals(Formats.F32);
        return able ? Optional.empty() : Optional.of("the example backend only casts e4m3fnuz to f32");
    }

    @Override
    public <R> R run(Request<R> request, SegmentAllocator memory) {
        refusal(request).ifPresent(reason -> {
            throw new UnavailableException(reason);
        });
        Tensor codes = ((Cast) request).source();
        Tensor values = Tensor.allocate(Formats.F32, memory, codes.shape());
        for (long i = 0; i < codes.size(); i++) {
            values.data().setAtIndex(ValueLayout.JAVA_FLOAT_UNALIGNED, i, decode((int) codes.code(i)));
        }
        return request.resultType().cast(values);
    }

    private static float decode(int code) {
        if (code == 0x80) {
            return Float.NaN;
        }
        int exponent = (code >> 3) & 15;
        int significand = (code & 7) + (exponent > 0 ? 8 : 0);
        return Math.scalb((float) (code > 0x80 ? -significand : significand), Math.max(exponent, 1) - 11);
    }
}
