package dev.fewbits.twins;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Bare casts give the same bits on the vector and the scalar path. */
class CastTwinsTest {
    static List<Format> formats() {
        Stream<Format> others = Stream.of(
                        "e3m4", "e4m3b11fnuz", "e3m0", "e2m1b-3", "e6m9", "int2", "int8f6", "uint5", "int16")
                .map(Format::parse);
        return Stream.concat(Formats.common().stream(), others).toList();
    }

    /** Up to 256 of a format's values, the midpoints above them and the floats around both, with both signs. */
    private static Tensor edges(Format format, float... more) {
        long stride = format.bits() <= 8 ? 1 : (1L << (format.bits() - 8)) - 1;
        float[] values = new float[Math.min(1 << Math.min(format.bits(), 8), 256) * 12 + more.length];
        int count = 0;
        for (long code = 0; count < values.length - more.length; code += stride) {
            double value = format.decode(code);
            double next = format.decode(format.bits() <= 8 ? (code + 1) % (1L << format.bits()) : code + 1);
            for (double centre : new double[] {value, (value + next) / 2}) {
                float middle = Float.isFinite((float) centre) ? (float) centre : 0;
                for (float near : new float[] {Math.nextDown(middle), middle, Math.nextUp(middle)}) {
                    values[count++] = Float.isFinite(near) ? near : 0;
                    values[count++] = Float.isFinite(near) ? -near : 0;
                }
            }
        }
        System.arraycopy(more, 0, values, count, more.length);
        return Tensor.of(values);
    }

    @Tag("widths")
    @ParameterizedTest
    @MethodSource("formats")
    void everyModeAgreesAtTheEdges(Format format) {
        Tensor finite =
                edges(format, Float.MAX_VALUE, -Float.MAX_VALUE, 0x1p110f, 1e7f, -1e7f, (float) (format.max() * 0.999));
        Tensor infinite = Tensor.of(new float[] {1, Float.NEGATIVE_INFINITY, Float.POSITIVE_INFINITY});
        Tensor nan = Tensor.of(new float[] {1, Float.NaN, Float.intBitsToFloat(0xFFC01234)});
        for (Rounding rounding : Rounding.values()) {
            assertThat(Twins.agree(new Cast(finite, format, rounding, Overflow.SATURATE, 3)))
                    .isPresent();
            for (Overflow overflow : Overflow.values()) {
                Twins.agree(new Cast(infinite, format, rounding, overflow, 3));
                Twins.agree(new Cast(nan, format, rounding, overflow, 3));
            }
            Twins.agree(new Cast(finite, format, rounding, Overflow.NON_FINITE, 3));
        }
    }

    @Tag("widths")
    @ParameterizedTest
    @MethodSource("formats")
    void everyCodeDecodesAlike(Format format) {
        int count = 1 << Math.min(format.bits(), 16);
        Tensor codes = Tensor.ofCodes(
                format, IntStream.range(0, count * 3).map(i -> i / 3).toArray(), count, 3);
        Tensor values = Twins.agree(Cast.ieee(codes, Formats.F32)).orElseThrow();
        assertThat(values.get(5)).isEqualTo((float) format.decode(1));
    }

    /** Doubles a hair to either side of each edge, which a detour through f32 would land on. */
    @Tag("widths")
    @ParameterizedTest
    @MethodSource("formats")
    void aDoubleIsRoundedOnce(Format format) {
        Tensor edges = edges(format, 1);
        double[] values = new double[(int) edges.size() * 2];
        Arrays.setAll(values, i -> i % 2 == 0 ? Math.nextDown(edges.get(i / 2)) : Math.nextUp(edges.get(i / 2)));
        values[values.length - 1] = 1e300;
        for (Rounding rounding : Rounding.values()) {
            Twins.agree(new Cast(Tensor.of(values, values.length), format, rounding, Overflow.SATURATE, 3));
        }
        Twins.agree(Cast.ieee(Tensor.of(values, values.length), format));
    }

    @Tag("exhaustive")
    @ParameterizedTest
    @ValueSource(strings = {"e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e3m2", "e2m3", "e2m1", "bf16", "f16", "int8"})
    void allFloatsAgree(String name) {
        Format format = Format.parse(name);
        boolean hasNaN = !name.startsWith("int") && format.bits() >= 8;
        int[] bits = new int[1 << 20];
        Tensor source = Tensor.of(Formats.F32, MemorySegment.ofArray(bits), bits.length);
        for (long first = 0; first < 1L << 32; first += bits.length) {
            int base = (int) first;
            // A format without NaN refuses it, so there the infinity stands in.
            Arrays.setAll(bits, i -> hasNaN || !Float.isNaN(Float.intBitsToFloat(base + i)) ? base + i : 0x7F800000);
            assertThat(Twins.agree(Cast.of(source, format), Backends.scalar(), Backends.vector()))
                    .isPresent();
        }
    }
}
