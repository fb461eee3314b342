package dev.fewbits.twins;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.SplittableRandom;

/** Seeded test data of several characters. */
public enum Samples {
    NORMAL,
    /** Multiples of a small step, so that ties and repeated maxima are common. */
    COARSE,
    /** Runs whose size changes over the whole range of f32, with runs of zeros. */
    WILD,
    /** As {@link #WILD}, with a few NaNs and infinities. */
    BROKEN;

    public Tensor tensor(long seed, Format format, long... shape) {
        SplittableRandom random = new SplittableRandom(seed);
        double[] values = new double[(int) Arrays.stream(shape).reduce(1, (a, b) -> a * b)];
        double size = 1;
        for (int i = 0; i < values.length; i++) {
            if (compareTo(WILD) >= 0 && random.nextInt(60) == 0) {
                size = random.nextInt(8) == 0 ? 0 : Math.scalb(1.0, random.nextInt(-152, 129));
            }
            double value = this == COARSE ? Math.rint(random.nextGaussian() * 16) / 4 : random.nextGaussian() * size;
            values[i] = Math.clamp(value, -format.max(), Math.min(format.max(), Float.MAX_VALUE));
            values[i] = Math.max(values[i], -Float.MAX_VALUE);
            if (this == BROKEN && random.nextInt(300) == 0) {
                values[i] = new double[] {Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY}
                        [random.nextInt(3)];
            }
        }
        Tensor wide = Tensor.of(values, shape);
        return format.equals(Formats.F64) ? wide : Backends.scalar().run(Cast.ieee(wide, format));
    }

    public static Tensor normal(long seed, long... shape) {
        return NORMAL.tensor(seed, Formats.F32, shape);
    }
}
