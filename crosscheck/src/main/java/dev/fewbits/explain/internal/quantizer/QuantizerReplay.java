package dev.fewbits.explain.internal.quantizer;

import dev.fewbits.internal.judge.ScalesAsRead;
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
public record QuantizerReplay(
        Scheme scheme,
        ScalesAsRead found,
        ScalesAsRead used,
        DoubleUnaryOperator input,
        Encoding encoding,
        IntUnaryOperator source,
        Exceptions exceptions) {

    /** Where no code is as computed. The indices that are {@code lost} hold a marker. */
    public record Exceptions(LongPredicate lost, boolean zeroBlocksAreNaN) {}

    public static QuantizerReplay right(Scheme scheme, ScalesAsRead stored) {
        return new QuantizerReplay(
                scheme,
                stored,
                stored,
                DoubleUnaryOperator.identity(),
                Encoding.of(scheme),
                IntUnaryOperator.identity(),
                new Exceptions(_ -> false, false));
    }

    public QuantizerReplay withScheme(Scheme other) {
        Encoding limited = encoding.withFormat(other.format())
                .withLimit(
                        Double.isInfinite(encoding.limit())
                                ? encoding.limit()
                                : other.scaleRule().limit());
        return new QuantizerReplay(other, found, used, input, limited, source, exceptions);
    }

    public QuantizerReplay withScales(UnaryOperator<ScalesAsRead> toFound, UnaryOperator<ScalesAsRead> toUsed) {
        return new QuantizerReplay(
                scheme, toFound.apply(found), toUsed.apply(used), input, encoding, source, exceptions);
    }

    public QuantizerReplay withInput(DoubleUnaryOperator other) {
        return new QuantizerReplay(scheme, found, used, other, encoding, source, exceptions);
    }

    public QuantizerReplay withEncoding(UnaryOperator<Encoding> change) {
        return new QuantizerReplay(scheme, found, used, input, change.apply(encoding), source, exceptions);
    }

    public QuantizerReplay withSource(IntUnaryOperator other) {
        return new QuantizerReplay(scheme, found, used, input, encoding, other, exceptions);
    }

    public QuantizerReplay losing(LongPredicate lost) {
        return with(new Exceptions(lost, exceptions.zeroBlocksAreNaN));
    }

    public QuantizerReplay withNaNForZeroBlocks() {
        return with(new Exceptions(exceptions.lost, true));
    }

    private QuantizerReplay with(Exceptions other) {
        return new QuantizerReplay(scheme, found, used, input, encoding, source, other);
    }
}
