package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.judge.ScalesAsRead;
import java.util.function.UnaryOperator;

/** Takes the MX scale byte 0 for zero. */
final class E8m0ByteZero extends KnownFault {

    E8m0ByteZero() {
        super(
                "e8m0-byte-zero",
                "The byte 0 means 2^-127, which is subnormal in f32: shifting it into the exponent field gives zero.",
                "Raise each scale byte 0 to 1: the fault goes.");
    }

    @Override
    void inGemm(Variants variants) {
        variants.onScales(
                ScaleValues::isE8m0,
                "the scale byte 0 of {} is read as zero",
                scaling -> scaling.withEachScale(scale -> scale == Formats.E8M0.minPositive() ? 0 : scale));
    }

    @Override
    void inQuantizer(QuantizerDump dump, Forms forms) {
        if (ScaleValues.isE8m0(dump.stored)) {
            UnaryOperator<ScalesAsRead> one =
                    scaling -> scaling.withEachScale(scale -> scale == Formats.E8M0.minPositive() ? 1 : scale);
            forms.add(
                    "blocks with the scale byte 0 become zero",
                    replay -> replay.withScales(ScaleValues.AS_STORED, one));
        }
    }
}
