package dev.fewbits.evidence;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.backend.Quantize;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;

/** What the tests of this package share: the backends, seeded tensors, and tensors as arrays. */
final class Samples {
    private Samples() {}

    /** Both Java backends; the scalar twin alone under mutation testing, which runs without the vector module. */
    static List<Backend> backends() {
        Backend fastest = Backends.java();
        return fastest.name().equals("scalar") ? List.of(fastest) : List.of(Backends.scalar(), fastest);
    }

    /** Normal values whose size changes every few elements, so that no two blocks are likely to share a scale. */
    static float[] values(long seed, long... shape) {
        Random random = new Random(seed);
        float[] values = new float[size(shape)];
        double size = 1;
        for (int i = 0; i < values.length; i++) {
            size = i % 13 == 0 ? Math.exp(2 * random.nextGaussian()) : size;
            values[i] = (float) (size * random.nextGaussian());
        }
        return values;
    }

    static int size(long... shape) {
        return Math.toIntExact(Arrays.stream(shape).reduce(1, Math::multiplyExact));
    }

    static QuantizedTensor quantize(Backend backend, String scheme, Tensor source) {
        return backend.run(Quantize.of(source, Scheme.parse(scheme)));
    }

    static float[] dequantize(Backend backend, QuantizedTensor source) {
        return backend.run(new Dequantize(source, Formats.F32)).toFloatArray();
    }

    static long[] codes(Tensor tensor) {
        return LongStream.range(0, tensor.size()).map(tensor::code).toArray();
    }

    static double[] decoded(Tensor tensor) {
        return LongStream.range(0, tensor.size()).mapToDouble(tensor::get).toArray();
    }
}
