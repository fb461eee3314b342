package dev.fewbits.examples;

import static dev.fewbits.testkit.NumericAssertions.assertSameBits;
import static dev.fewbits.testkit.NumericAssertions.assertSqnrAtLeast;

import dev.fewbits.formats.Formats;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.testkit.AnyTensor;
import dev.fewbits.testkit.HardValues;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

/** Properties of your own numerics code, tried on the values at which such code goes wrong. */
class PropertyTest {
    /** The code under test: f32 to bf16, to nearest with ties to even, saturating. */
    static int toBf16(float value) {
        int bits = Float.floatToRawIntBits(Math.clamp(value, -0x1.fep127f, 0x1.fep127f));
        return (bits + 0x7FFF + ((bits >> 16) & 1)) >>> 16;
    }

    @Provide
    Arbitrary<Tensor> hardForBf16() {
        return AnyTensor.of(HardValues.any(Formats.BF16), 4, 16);
    }

    @Property(tries = 200)
    void myCastIsExact(@ForAll("hardForBf16") Tensor source) {
        float[] values = source.toFloatArray();
        int[] codes = new int[values.length];
        for (int i = 0; i < values.length; i++) {
            codes[i] = toBf16(values[i]);
        }
        assertSameBits(source.cast(Formats.BF16), Tensor.ofCodes(Formats.BF16, codes, source.shape()));
    }

    @Provide
    Arbitrary<Tensor> weights() {
        return AnyTensor.gaussian(16, 100);
    }

    @Property(tries = 100)
    void int8InGroupsKeeps35Decibels(@ForAll("weights") Tensor weights) {
        assertSqnrAtLeast(weights, Scheme.parse("int8/group=16").quantize(weights), 35);
    }
}
