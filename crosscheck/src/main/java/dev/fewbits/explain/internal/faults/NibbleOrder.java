package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.faults.Reorderings.Nibbles;
import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.internal.judge.OperandAsRead;
import java.util.function.Predicate;

/** Has 4-bit codes in another order. */
final class NibbleOrder extends KnownFault {

    NibbleOrder() {
        super(
                "nibble-order",
                "Pack and unpack in one order. fewbits, torchao and compressed-tensors put the even element low.",
                "Make one 4-bit code nonzero: it acts at another position.");
    }

    @Override
    void inGemm(Variants variants) {
        Predicate<OperandAsRead> packed = side -> side.format().bits() == 4;
        for (Nibbles order : Reorderings.nibbles()) {
            String detail = "the 4-bit codes of {} are " + order.name();
            int whole = variants.dump.k - variants.dump.k % order.period();
            variants.onOperands(
                    packed,
                    detail,
                    side -> side.withCodes((row, k) -> side.codes().applyAsInt(row, k < whole ? order.source(k) : k)));
            if (whole < variants.dump.k) {
                // In both operands this would cancel but for the end of K, and pass for a lost tail.
                variants.onOneOperand(
                        packed,
                        detail + ", the padding of each row too",
                        side -> side.withCodes((row, k) ->
                                order.source(k) < side.depth() ? side.codes().applyAsInt(row, order.source(k)) : 0));
            }
            variants.rare()
                    .onOperands(
                            packed.and(side -> side.rows() % order.period() == 0),
                            detail + ", across rows",
                            side -> side.withCodes((row, k) -> side.codes().applyAsInt(order.source(row), k)));
        }
    }

    @Override
    void inQuantizer(QuantizerDump dump, Forms forms) {
        if (dump.scheme().format().bits() == 4) {
            Reorderings.nibbles()
                    .forEach(order -> forms.add(
                            "the 4-bit codes are " + order.name(), replay -> replay.withSource(order::source)));
        }
    }
}
