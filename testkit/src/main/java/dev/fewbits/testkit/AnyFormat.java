package dev.fewbits.testkit;

import dev.fewbits.formats.Codebook;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.FloatFormat.Specials;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;

/** Arbitrary formats. Each can be the element of a symmetric scheme, and each of its values is exactly an f32. */
public final class AnyFormat {
    private AnyFormat() {}

    /** The float formats of 4 to 16 bits that chips have. They shrink toward e4m3fn. */
    public static Arbitrary<FloatFormat> floats() {
        return Arbitraries.of(
                Formats.E4M3FN,
                Formats.E4M3FNUZ,
                Formats.E5M2,
                Formats.E5M2FNUZ,
                Formats.E3M2,
                Formats.E2M3,
                Formats.E2M1,
                Formats.BF16,
                Formats.F16);
    }

    /** Made-up float formats of up to 11 bits, with any rule for NaN. They shrink toward few bits and the usual bias. */
    public static Arbitrary<FloatFormat> customFloats() {
        return Combinators.combine(
                        Arbitraries.integers().between(2, 5),
                        Arbitraries.integers().between(0, 5),
                        Arbitraries.integers().between(-2, 2),
                        Arbitraries.of(Specials.FINITE, Specials.NAN_ONLY, Specials.FNUZ, Specials.IEEE))
                .filter((exponent, mantissa, shift, specials) -> mantissa > 0 || specials != Specials.IEEE)
                .as((exponent, mantissa, shift, specials) ->
                        FloatFormat.of(exponent, mantissa, (1 << (exponent - 1)) - 1 + shift, specials));
    }

    /** Two's complement integers of 2 to 8 bits, and the biased uint4b8. They shrink toward int8. */
    public static Arbitrary<IntFormat> integers() {
        return Arbitraries.of(
                Formats.INT8,
                Formats.INT4,
                Formats.UINT4B8,
                IntFormat.signed(2),
                IntFormat.signed(3),
                IntFormat.signed(5),
                IntFormat.signed(6),
                IntFormat.signed(7));
    }

    /** NF4, and made-up tables of 3 to 256 values in any order that hold −1, 0 and 1. They shrink toward NF4. */
    public static Arbitrary<Codebook> codebooks() {
        Arbitrary<Codebook> madeUp = Combinators.combine(Arbitraries.of(3, 4, 7, 16, 33, 256), Arbitraries.longs())
                .as(AnyFormat::codebook);
        return Arbitraries.oneOf(Arbitraries.just(Formats.NF4), madeUp);
    }

    private static Codebook codebook(int size, long seed) {
        Random random = new Random(seed);
        List<Integer> steps = IntStream.concat(IntStream.of(-1024, 0, 1024), random.ints(-1023, 1024))
                .distinct()
                .limit(size)
                .boxed()
                .collect(Collectors.toCollection(ArrayList::new));
        Collections.shuffle(steps, random);
        float[] values = new float[size];
        for (int code = 0; code < size; code++) {
            values[code] = steps.get(code) / 1024f;
        }
        return Codebook.of(values);
    }

    /** Any of the others. */
    public static Arbitrary<Format> any() {
        return Arbitraries.oneOf(floats(), integers(), customFloats(), codebooks());
    }
}
