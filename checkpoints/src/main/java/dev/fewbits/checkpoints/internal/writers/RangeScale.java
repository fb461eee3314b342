package dev.fewbits.checkpoints.internal.writers;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.tensor.Tensor;
import java.util.Map;
import java.util.function.DoubleUnaryOperator;

/**
 * A stored scale that follows from the largest magnitude of some activations.
 *
 * @param signal what those activations are called: see {@code Export.calibrated}
 */
public record RangeScale(String tensor, String signal, DoubleUnaryOperator ofLargest) {
    public Tensor from(Map<String, Float> ranges) {
        Float largest = ranges.get(signal);
        if (largest == null) {
            throw new BadInputException(
                    "'" + tensor + "' needs the range of its activations, and calibration gave none");
        }
        // Zeros fit any scale, and a scale of zero would not load.
        return Tensor.of(new float[] {(float) ofLargest.applyAsDouble(largest > Float.MIN_NORMAL * 1e6 ? largest : 1)});
    }
}
