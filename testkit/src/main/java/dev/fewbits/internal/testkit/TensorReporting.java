package dev.fewbits.internal.testkit;

import dev.fewbits.tensor.Tensor;
import java.util.Optional;
import java.util.stream.LongStream;
import net.jqwik.api.SampleReportingFormat;

/** Makes jqwik print a failing tensor's values, and not its shape alone. */
public final class TensorReporting implements SampleReportingFormat {
    private static final int SHOWN = 256;

    /** The value as an f32 where it is one, since those digits are enough to type it in again. */
    public static String brief(double value) {
        return (float) value == value ? Float.toString((float) value) : Double.toString(value);
    }

    @Override
    public boolean appliesTo(Object value) {
        return value instanceof Tensor;
    }

    @Override
    public Optional<String> label(Object value) {
        return Optional.of(value + (((Tensor) value).size() > SHOWN ? ", of which the first " + SHOWN + " " : " "));
    }

    @Override
    public Object report(Object value) {
        Tensor tensor = (Tensor) value;
        return LongStream.range(0, Math.min(tensor.size(), SHOWN))
                .mapToObj(index -> Double.valueOf(brief(tensor.get(index))))
                .toList();
    }
}
