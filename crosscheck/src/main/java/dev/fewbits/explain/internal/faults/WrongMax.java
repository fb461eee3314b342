package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.internal.judge.Words;
import java.util.stream.DoubleStream;

/** Scales to another limit, as 224 for 240. */
final class WrongMax extends KnownFault {

    WrongMax() {
        super(
                "wrong-max",
                "Both limits are in use, as 224 and 240 are for FNUZ. Pick one, and state it as max= in the scheme.",
                "Quantize a block whose largest value is 1: the scale is the reciprocal of the limit.");
    }

    @Override
    void inQuantizer(QuantizerDump dump, Forms forms) {
        Format format = dump.scheme().format();
        DoubleStream limits = format instanceof IntFormat
                ? DoubleStream.of(0, 0.5, 1).map(steps -> format.max() + steps * format.minPositive())
                : DoubleStream.of(format.max(), 224, 240).filter(max -> max == format.max() || max > format.max() / 4);
        limits.distinct()
                .filter(max -> max != dump.scheme().scaleRule().max())
                .mapToObj(Words::number)
                .forEach(max ->
                        OtherSchemes.under(dump, "max=" + max, "the largest value is taken to be " + max, forms));
    }
}
