package dev.fewbits.examples;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.FloatFormat.Specials;
import dev.fewbits.noise.Distribution;
import dev.fewbits.noise.NoiseModel;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.Sqnr;
import dev.fewbits.tensor.Tensor;
import java.util.Random;
import java.util.stream.DoubleStream;

/** Makes up a five-bit float, puts it into MX blocks, and holds its measured noise against the predicted. */
final class CustomFormat {
    private CustomFormat() {}

    static void main() {
        // Two exponent bits, two mantissa bits, a bias of 1, and no NaN or infinity.
        FloatFormat fp5 = FloatFormat.of(2, 2, 1, Specials.FINITE);
        System.out.printf("%s reaches %s and rounds 2.7 to %s%n", fp5, fp5.max(), fp5.round(2.7));

        Scheme mxfp5 = Scheme.parse(fp5 + "/group=32/scale=floor");
        Tensor w = Tensor.of(
                DoubleStream.generate(new Random(0)::nextGaussian)
                        .limit(512 * 512)
                        .toArray(),
                512,
                512);
        System.out.printf(
                "%.2f bits per weight: measured %.1f dB, predicted %.1f dB%n",
                mxfp5.bitsPerWeight(w.shape()),
                Sqnr.of(w, mxfp5),
                NoiseModel.of(Distribution.gaussian(1)).sqnrDb(mxfp5, w.shape()));
    }
}
