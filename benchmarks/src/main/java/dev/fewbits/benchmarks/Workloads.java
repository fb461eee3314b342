package dev.fewbits.benchmarks;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.ErrorSums;
import dev.fewbits.backend.Measure;
import dev.fewbits.backend.Quantize;
import dev.fewbits.backend.Request;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Operand;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The data that benchmarks run on, and the checks that they share. */
final class Workloads {
    private static final List<String> OTHER_SCHEMES =
            List.of("mxfp8", "mxfp4", "nvfp4", "e4m3fnuz/row", "int8/row", "int4/group=128/asym", "mxfp6-e3m2/axis=0");

    private Workloads() {}

    /** Standard normal values. */
    static Tensor normal(long seed, int rows, int columns) {
        float[] values = new float[rows * columns];
        IntStream.range(0, rows).parallel().forEach(row -> {
            SplittableRandom random = new SplittableRandom(seed << 32 | row);
            for (int column = 0; column < columns; column++) {
                values[row * columns + column] = (float) random.nextGaussian();
            }
        });
        return Tensor.of(values, rows, columns);
    }

    /** The values in a bare format, or quantized to a scheme. */
    static Operand operand(Tensor values, String formatOrScheme) {
        try {
            return Operand.of(values.cast(Format.parse(formatOrScheme)));
        } catch (BadInputException notAFormat) {
            return Operand.of(Scheme.parse(formatOrScheme).quantize(values));
        }
    }

    /** Runs other formats first, as a real program would: kernels that have seen only one look faster than they are. */
    static void mixProfiles(Backend backend, int side) {
        Tensor f32 = normal(0, Math.min(side, 256), side);
        for (Tensor source : List.of(f32, f32.cast(Formats.BF16))) {
            for (String scheme : OTHER_SCHEMES) {
                Quantize request = Quantize.of(source, Scheme.parse(scheme));
                Stream.<Request<?>>of(request, new Measure(request))
                        .filter(each -> backend.refusal(each).isEmpty())
                        .forEach(backend::run);
            }
        }
    }

    /** Holds a backend to the scalar twin, unless it refuses the request. */
    static void verify(Backend backend, Request<?> request) {
        if (backend.refusal(request).isEmpty()) {
            verify(agree(backend.run(request), Backends.scalar().run(request)), request);
        }
    }

    /** Whether two results have the same bits, or for error sums the same noise up to the order of summation. */
    static boolean agree(Object actual, Object expected) {
        return switch (actual) {
            case Tensor got when expected instanceof Tensor wanted -> got.sameBits(wanted);
            case QuantizedTensor got when expected instanceof QuantizedTensor wanted -> got.sameBits(wanted);
            case ErrorSums got
            when expected instanceof ErrorSums wanted ->
                Math.abs(got.noise() - wanted.noise()) <= 1e-9 * wanted.noise();
            default -> false;
        };
    }

    static void verify(boolean correct, Object request) {
        if (!correct) {
            throw new IllegalStateException("the backend and the scalar twin disagree on " + request);
        }
    }
}
