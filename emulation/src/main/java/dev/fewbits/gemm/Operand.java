package dev.fewbits.gemm;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Compare;
import dev.fewbits.backend.ErrorSums;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One side of a GEMM, with or without scales. K is its last axis. It can be reused in any number of requests. */
public final class Operand {
    private final Tensor elements;
    private final @Nullable QuantizedTensor quantized;

    /** Whether narrowing to f32 changed a value. */
    final boolean wasRounded;

    private Operand(Tensor elements, @Nullable QuantizedTensor quantized, boolean wasRounded) {
        if (elements.rank() == 0) {
            throw new BadInputException("a GEMM operand needs an axis to sum over, and " + elements + " is a scalar");
        }
        this.elements = elements;
        this.quantized = quantized;
        this.wasRounded = wasRounded;
    }

    /** Values with scale 1. A format with more digits than f32 is narrowed to it, and a value that does not fit is refused. */
    public static Operand of(Tensor values) {
        if (values.format().fitsF32()) {
            return new Operand(values, null, false);
        }
        Tensor narrowed = Backends.java().run(Cast.ieee(values, Formats.F32));
        ErrorSums change = Backends.java().run(new Compare(values, narrowed));
        if (change.nonFiniteMismatches() > 0) {
            throw new BadInputException(change.nonFiniteMismatches() + " values of the operand " + values
                    + " do not fit f32, in which a GEMM works: scale it down first");
        }
        return new Operand(narrowed, null, change.mismatches() > 0);
    }

    public static Operand of(QuantizedTensor quantized) {
        return new Operand(quantized.codes(), quantized, false);
    }

    /** The operand with its last two axes swapped, for data stored column-major as [K, M] or [K, N]. Codes are copied. */
    public Operand transposed() {
        return quantized == null ? new Operand(elements.transpose(), null, wasRounded) : of(quantized.transpose());
    }

    /** Positions {@code from} (inclusive) to {@code to} (exclusive) of an axis. A cut through a block is refused. */
    public Operand slice(int axis, long from, long to) {
        return quantized == null
                ? new Operand(elements.slice(axis, from, to), null, wasRounded)
                : of(quantized.slice(axis, from, to));
    }

    /** The values, or a quantized operand's codes. */
    public Tensor elements() {
        return elements;
    }

    public Optional<QuantizedTensor> quantized() {
        return Optional.ofNullable(quantized);
    }

    @Override
    public String toString() {
        return quantized == null ? elements.toString() : quantized.toString();
    }
}
