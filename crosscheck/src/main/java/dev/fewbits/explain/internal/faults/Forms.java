package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.Encoding;
import dev.fewbits.explain.internal.quantizer.QuantizerReplay;
import java.util.function.UnaryOperator;

/** Takes the forms that one fault can take in a quantizer. */
interface Forms {
    void add(String detail, UnaryOperator<QuantizerReplay> change);

    default void encoding(String detail, UnaryOperator<Encoding> change) {
        add(detail, replay -> replay.withEncoding(change));
    }
}
