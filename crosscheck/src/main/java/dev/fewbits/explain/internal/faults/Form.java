package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.QuantizerReplay;
import java.util.function.UnaryOperator;

/** One way in which a fault changes what a quantizer does. */
public record Form(KnownFault fault, String detail, UnaryOperator<QuantizerReplay> change) {}
