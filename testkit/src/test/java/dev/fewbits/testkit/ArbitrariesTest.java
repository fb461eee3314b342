package dev.fewbits.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.ServiceLoader;
import java.util.stream.LongStream;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.SampleReportingFormat;
import net.jqwik.api.lifecycle.PerProperty;
import net.jqwik.api.lifecycle.PropertyExecutionResult;

class ArbitrariesTest {
    @Provide
    Arbitrary<Format> formats() {
        return AnyFormat.any();
    }

    @Provide
    Arbitrary<Scheme> schemes() {
        return AnyScheme.any();
    }

    @Provide
    Arbitrary<Tensor> hardTensors() {
        return AnyTensor.of(HardValues.any(Formats.E4M3FN), 6, 40);
    }

    @Provide
    Arbitrary<Tensor> gaussianTensors() {
        return AnyTensor.gaussian(20, 100);
    }

    @Property(tries = 60)
    void tiesLieHalfwayAndNearTiesDoNot(@ForAll("formats") Format format) {
        HardValues.ties(format)
                .sampleStream()
                .limit(20)
                .forEach(tie -> assertThat(lean(format, tie)).isZero());
        HardValues.nearTies(format)
                .sampleStream()
                .limit(20)
                .forEach(near -> assertThat(Math.abs(lean(format, near)))
                        .isPositive()
                        .isLessThanOrEqualTo(2.0 * Math.ulp(near)));
    }

    private static double lean(Format format, float value) {
        double below = format.decode(format.encode(value, Rounding.DOWN, Overflow.SATURATE));
        double above = format.decode(format.encode(value, Rounding.UP, Overflow.SATURATE));
        assertThat(below).isLessThan(above);
        return (above - value) - (value - below);
    }

    @Example
    void theKnownHardValuesAreThere() {
        assertThat(all(HardValues.ties(Formats.E2M1)))
                .contains(0.25f, 1.25f, -2.5f, 5f)
                .hasSize(14);
        assertThat(all(HardValues.overflowEdges(Formats.E4M3FN))).contains(448f, 464f, Math.nextUp(464f), -480f);
        assertThat(all(HardValues.overflowEdges(Formats.INT8))).contains(127.5f, -128.5f);
        assertThat(all(HardValues.overflowEdges(Formats.BF16))).allMatch(Float::isFinite);
        assertThat(all(HardValues.subnormals(Formats.E4M3FN)))
                .contains(0f, -0f, Float.MIN_VALUE, 0x1p-10f, 0x1p-9f, 0x1p-6f)
                .allMatch(value -> Math.abs(value) <= 0x1p-6f);
    }

    private static List<Float> all(Arbitrary<Float> values) {
        return values.allValues().orElseThrow().toList();
    }

    @Property(tries = 400)
    void everySchemeKeepsHardTensorsFinite(@ForAll("schemes") Scheme scheme, @ForAll("hardTensors") Tensor tensor) {
        Tensor values = scheme.fakeQuantize(tensor);
        assertThat(LongStream.range(0, values.size()).mapToDouble(values::get)).allMatch(Double::isFinite);
    }

    /** Passes when a property has failed, and has been shrunk to the given report. */
    abstract static class ShrinksTo implements PerProperty.Lifecycle {
        private final String report;

        ShrinksTo(String report) {
            this.report = report;
        }

        @Override
        public void onSuccess() {
            throw new AssertionError("the planted fault was not found");
        }

        @Override
        public PropertyExecutionResult onFailure(PropertyExecutionResult result) {
            assertThat(describe(result.falsifiedParameters().orElseThrow().getFirst()))
                    .isEqualTo(report);
            return result.mapToSuccessful();
        }

        String describe(Object sample) {
            return sample.toString();
        }
    }

    static final class ToOneValue extends ShrinksTo {
        ToOneValue() {
            super("f32[1, 1] [1.25]");
        }

        @Override
        String describe(Object sample) {
            SampleReportingFormat format = ServiceLoader.load(SampleReportingFormat.class).stream()
                    .map(ServiceLoader.Provider::get)
                    .filter(candidate -> candidate.appliesTo(sample))
                    .findFirst()
                    .orElseThrow();
            return format.label(sample).orElseThrow() + format.report(sample);
        }
    }

    @Provide
    Arbitrary<Tensor> tensorsOfTies() {
        return AnyTensor.of(HardValues.ties(Formats.E2M1), 20, 100);
    }

    @Property
    @PerProperty(ToOneValue.class)
    boolean aBadValueIsLeftAloneInItsTensor(@ForAll("tensorsOfTies") Tensor tensor) {
        return LongStream.range(0, tensor.size()).allMatch(i -> Math.abs(tensor.get(i)) < 1);
    }

    static final class ToOneRow extends ShrinksTo {
        ToOneRow() {
            super("f32[1, 33]");
        }
    }

    @Property
    @PerProperty(ToOneRow.class)
    boolean aBadWidthShrinksToTheFirst(@ForAll("gaussianTensors") Tensor tensor) {
        return tensor.columns() <= 32;
    }

    static final class ToThePlainestScheme extends ShrinksTo {
        ToThePlainestScheme() {
            super("e4m3fn/tensor/round=toward-zero");
        }
    }

    @Property
    @PerProperty(ToThePlainestScheme.class)
    boolean aBadOptionIsLeftAloneInItsScheme(@ForAll("schemes") Scheme scheme) {
        return scheme.rounding() != Rounding.TOWARD_ZERO;
    }
}
