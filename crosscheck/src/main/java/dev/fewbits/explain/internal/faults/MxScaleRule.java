package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.QuantizerDump;

/** Rounds MX scales by another rule. */
final class MxScaleRule extends KnownFault {

    MxScaleRule() {
        super(
                "mx-scale-rule",
                "Use the rule that the checkpoint was made with, and state it as scale= in the scheme.",
                "Quantize blocks whose largest values are 1, 1.25, 1.625 and 1.96875: each rule steps up at another.");
    }

    @Override
    void inQuantizer(QuantizerDump dump, Forms forms) {
        if (dump.scheme().scaleRule().method().isPowerOfTwo()) {
            for (String rule : new String[] {"floor", "rceil", "even", "ceil", "even/threshold=1.75"}) {
                String option = "scale=" + rule + (rule.contains("threshold") ? "" : "/threshold=default");
                OtherSchemes.under(dump, option, "the scales follow another rule", forms);
            }
        }
    }
}
