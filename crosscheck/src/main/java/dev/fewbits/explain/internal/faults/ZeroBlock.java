package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.explain.internal.quantizer.QuantizerReplay;

/** Makes NaN of an all-zero block. */
final class ZeroBlock extends KnownFault {

    ZeroBlock() {
        super(
                "zero-block",
                "Put a floor under the scale, so that an all-zero block is not 0 / 0.",
                "Put one nonzero value into each block: the fault goes.");
    }

    @Override
    void inQuantizer(QuantizerDump dump, Forms forms) {
        if (!dump.hasGivenScales()) {
            forms.add("all-zero blocks decode to NaN", QuantizerReplay::withNaNForZeroBlocks);
        }
    }
}
