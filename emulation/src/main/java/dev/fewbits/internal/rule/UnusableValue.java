package dev.fewbits.internal.rule;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;

/** A kernel met a value that its scheme refuses. Kernels do not track where; {@link #locate} finds the first. */
public final class UnusableValue extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public UnusableValue() {
        super(null, null, false, false);
    }

    /** The refusal for a source that holds such a value, naming the first one's index. */
    public static BadInputException locate(Tensor source, Scheme scheme) {
        boolean guarded = !scheme.scaleRule().quirks().acceptsNonFinite();
        for (long index = 0; index < source.size(); index++) {
            double value = source.get(index);
            if (!Float.isFinite((float) value) && (guarded || Double.isFinite(value))) {
                String cure = Double.isFinite(value)
                        ? "does not fit f32, in which schemes work: scale the tensor down first"
                        : "would spoil the scale of its block: replace it, or leave this tensor unquantized";
                return new BadInputException("cannot quantize to " + scheme + ": the value " + value + " at "
                        + Shapes.describeIndex(source.shape(), index) + " " + cure);
            }
        }
        return new BadInputException("cannot quantize to " + scheme + ": the tensor changed while it was being read");
    }
}
