package dev.fewbits.linear;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Compare;
import dev.fewbits.backend.Quantize;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;

/**
 * Quantizes a stream of tensors with a scale taken from the earlier ones, as Transformer Engine does, so that a kernel
 * need not read its input twice. A tensor larger than any in the history is clipped. Safe for several threads.
 */
public final class DelayedScaling {
    private final Scheme scheme;
    private final int length;
    private final int margin;
    private final Deque<Float> history = new ArrayDeque<>();

    /**
     * @param scheme a symmetric scheme with one scale per tensor
     * @param historyLength how many earlier values of amax are kept
     * @param margin the scale is that of 2^margin times the largest of them
     */
    public DelayedScaling(Scheme scheme, int historyLength, int margin) {
        requireUsable(scheme);
        requireLength(historyLength);
        this.scheme = scheme;
        length = historyLength;
        this.margin = margin;
    }

    static void requireUsable(Scheme scheme) {
        if (!scheme.granularity().equals(Granularity.TENSOR)
                || scheme.scaleRule().zeroPoint() != ScaleRule.ZeroPoint.NONE) {
            throw new BadInputException(
                    "delayed scaling keeps one amax a step, so it needs a symmetric /tensor scheme, not " + scheme);
        }
    }

    static void requireLength(int historyLength) {
        if (historyLength < 1) {
            throw new BadInputException("an amax history holds at least one step, not " + historyLength);
        }
    }

    /**
     * Quantizes with the history's scale, then adds this tensor's amax to the history. While the history is empty or all
     * zero, the tensor's own amax is used. A tensor with NaN or infinity is refused, and leaves the history as it was.
     */
    public QuantizedTensor quantize(Tensor source) {
        return quantize(source, Backends.java());
    }

    synchronized QuantizedTensor quantize(Tensor source, Backend backend) {
        float amax = amax(source, backend);
        float earlier = history.isEmpty() ? 0 : Collections.max(history);
        float expected = Math.min(Math.scalb(earlier == 0 ? amax : earlier, margin), Float.MAX_VALUE);
        Scales scales = scheme.quantize(Tensor.of(new float[] {expected})).scales();
        QuantizedTensor quantized = backend.run(Quantize.of(source, scheme, scales));
        history.addLast(amax);
        if (history.size() > length) {
            history.removeFirst();
        }
        return quantized;
    }

    // The largest error of a tensor against zeros is its amax; NaN and infinity are left for quantizing to refuse.
    private static float amax(Tensor source, Backend backend) {
        Tensor zeros = Tensor.allocate(Formats.INT4, Tensor.HEAP, source.shape());
        return (float) backend.run(new Compare(source, zeros)).maxAbsError();
    }
}
