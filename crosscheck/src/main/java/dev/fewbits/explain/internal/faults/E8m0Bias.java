package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.internal.judge.ScalesAsRead;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** Shifts the bytes of MX scales. */
final class E8m0Bias extends KnownFault {

    E8m0Bias() {
        super(
                "e8m0-bias",
                "An E8M0 byte is the exponent plus 127, with the element's largest exponent subtracted once.",
                "Run the same scales with FP4 or FP6 elements: the gain stays.");
    }

    @Override
    void inGemm(Variants variants) {
        for (int shift : biasErrors(variants.a().format(), variants.b().format())) {
            variants.rareIf(Math.abs(shift) > 2)
                    .onScales(
                            ScaleValues::isE8m0,
                            "the scale bytes of {} are read " + Math.abs(shift) + " too "
                                    + (shift > 0 ? "high" : "low"),
                            scaling -> scaling.times(Math.scalb(1f, shift)));
        }
    }

    @Override
    void inQuantizer(QuantizerDump dump, Forms forms) {
        if (!ScaleValues.isE8m0(dump.stored)) {
            return;
        }
        for (int shift : biasErrors(dump.scheme().format())) {
            UnaryOperator<ScalesAsRead> undo = scaling -> scaling.withEachScale(scale -> Math.scalb(scale, -shift));
            ScaleValues.storedOrUsed(
                    "the scale bytes are " + Math.abs(shift) + " too " + (shift > 0 ? "high" : "low"), undo, forms);
        }
    }

    /** Off by one or two, or by the exponent of the largest element. */
    private static int[] biasErrors(Format... elements) {
        IntStream ofElements = IntStream.range(0, elements.length)
                .filter(i -> elements[i] instanceof FloatFormat && elements[i].bits() <= Byte.SIZE)
                .map(i -> Math.getExponent(elements[i].max()));
        return IntStream.concat(IntStream.of(1, 2), ofElements)
                .filter(size -> size > 0)
                .distinct()
                .flatMap(size -> IntStream.of(size, -size))
                .toArray();
    }
}
