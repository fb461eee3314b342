package dev.fewbits.testkit;

import static dev.fewbits.testkit.NumericAssertions.assertSameBits;
import static dev.fewbits.testkit.NumericAssertions.assertSqnrAtLeast;
import static dev.fewbits.testkit.NumericAssertions.assertWithin;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.formats.Formats;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

class NumericAssertionsTest {
    private static final Tensor VALUES = square(1, 2, 0, 4);

    private static Tensor square(float... values) {
        return Tensor.of(values, 2, 2);
    }

    private static void fails(Executable assertion, String... parts) {
        assertThatThrownBy(assertion::execute)
                .isInstanceOf(AssertionError.class)
                .hasMessageContainingAll(parts);
    }

    @Test
    void sameBits() {
        assertSameBits(square(1, 2, Float.NaN, 4), square(1, 2, Float.NaN, 4));
        fails(
                () -> assertSameBits(VALUES, square(1, 2.5f, -0f, 4)),
                "2 of the 4",
                "[0, 1]: expected 2.0 but was 2.5, off by 0.5",
                "0x80000000");
        fails(() -> assertSameBits(VALUES, VALUES.reshape(4)), "[2, 2] but was [4]");
        fails(() -> assertSameBits(VALUES, VALUES.cast(Formats.BF16)), "f32 but was bf16");
    }

    @Test
    void sameBitsOfQuantizedTensorsNamesThePart() {
        Scheme scheme = Scheme.parse("int8/row/asym");
        assertSameBits(scheme.quantize(VALUES), scheme.quantize(VALUES));
        fails(
                () -> assertSameBits(scheme.quantize(VALUES), scheme.quantize(square(1, 2, 0, 8))),
                "1 of the 2 scales",
                "[1, 0]");
        fails(() -> assertSameBits(scheme.quantize(VALUES), scheme.quantize(square(1, 2, -1, 3))), "zero points");
        fails(() -> assertSameBits(scheme.quantize(VALUES), scheme.quantize(square(1, 2, 1, 4))), "1 of the 4 codes");
        fails(
                () -> assertSameBits(
                        scheme.quantize(VALUES), Scheme.parse("mxfp4").quantize(VALUES)),
                "was mxfp4");
    }

    @Test
    void within() {
        assertWithin(VALUES, square(1.5f, 2, -0f, 4), 0.5);
        fails(
                () -> assertWithin(VALUES, square(2, 2, 0, 6), 0.5),
                "2 of 4",
                "worst at index 3 [1, 1]",
                "4.00 times",
                "first at index 0");
        fails(() -> assertWithin(VALUES, square(2, 2, 0, 6), square(0.5f, 0, 0, 2)), "1 of 4", "worst at index 0");
        fails(() -> assertWithin(VALUES, square(1, Float.NaN, 0, 4), Double.POSITIVE_INFINITY), "but was NaN");
        assertThatThrownBy(() -> assertWithin(VALUES, VALUES, Double.NaN)).hasMessageContaining("zero or more");
    }

    @Test
    void sqnrAtLeast() {
        assertSqnrAtLeast(square(0, 0, 6, 8), square(1, 0, 6, 8), 20);
        fails(
                () -> assertSqnrAtLeast(square(0, 0, 6, 8), square(0, 0, 7, 8), 23),
                "20.00 dB, 3.00 dB short",
                "index 2 [1, 0]");
        fails(() -> assertSqnrAtLeast(VALUES, square(1, 2, Float.NaN, 4), -100), "index 2 [1, 0]", "NaN");
    }
}
