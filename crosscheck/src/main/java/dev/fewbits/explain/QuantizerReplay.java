package dev.fewbits.explain;

import dev.fewbits.quant.Scheme;
import java.util.function.DoubleUnaryOperator;
import java.util.function.IntUnaryOperator;
import java.util.function.LongPredicate;
import java.util.function.UnaryOperator;

/**
 * An account of what a quantization kernel did: the right one, or that with faults.
 *
 * @param scheme by which it found the scales
 * @param found the stored scales with any fault in storing them undone
 * @param used the scales by which it divided, as they follow from the stored ones
 * @param source for a column of the output, the column whose code it holds
 */
record QuantizerReplay(
        Scheme scheme,
        Scaling found,
        Scaling used,
        DoubleUnaryOperator input,
        Encoding encoding,
        IntUnaryOperator source,
        Exceptions exceptions) {

    /** @param lost the indices that hold a marker in place of a code */
    record Exceptions(LongPredicate lost, boolean zeroBlocksAreNaN) {}

    static QuantizerReplay right(Scheme scheme, Scaling stored) {
        return new QuantizerReplay(
                scheme,
                stored,
                stored,
                DoubleUnaryOperator.identity(),
                Encoding.of(scheme),
                IntUnaryOperator.identity(),
                new Exceptions(_ -> false, false));
    }

    QuantizerReplay withScheme(Scheme other) {
        Encoding limited = encoding.withFormat(other.format())
                .withLimit(
                        Double.isInfinite(encoding.limit())
                                ? encoding.limit()
                                : other.scaleRule().limit());
        return new QuantizerReplay(other, found, used, input, limited, source, exceptions);
    }

    QuantizerReplay withScales(UnaryOperator<Scaling> toFound, UnaryOperator<Scaling> toUsed) {
        return new QuantizerReplay(
                scheme, toFound.apply(found), toUsed.apply(used), input, encoding, source, exceptions);
    }

    QuantizerReplay withInput(DoubleUnaryOperator other) {
        return new QuantizerReplay(scheme, found, used, other, encoding, source, exceptions);
    }

    QuantizerReplay withEncoding(UnaryOperator<Encoding> change) {
        return new QuantizerReplay(scheme, found, used, input, change.apply(encoding), source, exceptions);
    }

    QuantizerReplay withSource(IntUnaryOperator other) {
        return new QuantizerReplay(scheme, found, used, input, encoding, other, exceptions);
    }

    QuantizerReplay losing(LongPredicate lost) {
        return with(new Exceptions(lost, exceptions.zeroBlocksAreNaN));
    }

    QuantizerReplay withNaNForZeroBlocks() {
        return with(new Exceptions(exceptions.lost, true));
    }

    private QuantizerReplay with(Exceptions other) {
        return new QuantizerReplay(scheme, found, used, input, encoding, source, other);
    }
}
