package dev.fewbits.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.function.DoubleUnaryOperator;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

/** Each fault shows in a good share of the draws, so that jqwik's 1,000 tries cannot miss it. */
class HardBlocksTest {
    private static final Scheme MX = Scheme.parse("mxfp8");
    private static final Scheme ROWS = Scheme.parse("e4m3fn/row");

    private static void assertOftenShows(Scheme scheme, Predicate<Tensor> shows) {
        assertThat(HardBlocks.of(scheme).sampleStream().limit(300).filter(shows).count())
                .isGreaterThan(5);
    }

    private static Tensor map(Tensor tensor, DoubleUnaryOperator change) {
        return Tensor.of(
                        LongStream.range(0, tensor.size())
                                .mapToDouble(tensor::get)
                                .map(change)
                                .toArray(),
                        tensor.shape())
                .cast(Formats.F32);
    }

    private static boolean differ(QuantizedTensor right, QuantizedTensor wrong) {
        return !right.dequantize().sameBits(wrong.dequantize());
    }

    @Example
    void anMxQuantizerThatFlushesSubnormals() {
        assertOftenShows(
                MX,
                x -> differ(
                        MX.quantize(x),
                        MX.quantize(map(x, value -> Math.abs(value) < Float.MIN_NORMAL ? value * 0 : value))));
    }

    @Example
    void aPerRowQuantizerThatDoesNotSaturate() {
        assertOftenShows(ROWS, x -> {
            Tensor scales = ROWS.quantize(x).scales().multipliers();
            return LongStream.range(0, x.size())
                    .anyMatch(i -> Double.isNaN(Formats.E4M3FN.decode(Formats.E4M3FN.encode(
                            (float) x.get(i) / (float) scales.get(i / x.columns()),
                            Rounding.NEAREST_EVEN,
                            Overflow.NON_FINITE))));
        });
    }

    @Example
    void anotherTieRule() {
        for (String name : new String[] {"mxfp4", "e4m3fn/row", "int4/group=32", "nvfp4"}) {
            Scheme scheme = Scheme.parse(name);
            Scheme away = Scheme.parse(name + "/round=nearest-away");
            assertOftenShows(scheme, x -> differ(scheme.quantize(x), away.quantize(x)));
        }
    }

    @Example
    void zeroBlocksAndRaggedEnds() {
        assertOftenShows(MX, x -> x.columns() > 32 && x.columns() % 32 != 0);
        assertOftenShows(MX, x -> x.columns() >= 32 && LongStream.range(0, 32).allMatch(i -> x.get(i) == 0));
    }

    @Provide
    Arbitrary<Scheme> schemes() {
        return AnyScheme.any();
    }

    @Property(tries = 60)
    void everySchemeGetsFiniteValuesOfTheTypeAndShapeAskedFor(@ForAll("schemes") Scheme scheme) {
        for (Format type : Arrays.asList(Formats.F32, Formats.BF16, Formats.F16)) {
            Tensor x = HardBlocks.of(scheme, type, 3, 40).sample();
            assertThat(x).hasToString(type + "[3, 40]");
            assertThat(LongStream.range(0, x.size()).mapToDouble(x::get)).allMatch(Double::isFinite);
            assertThat(scheme.quantize(x).shape()).containsExactly(3, 40);
        }
    }
}
