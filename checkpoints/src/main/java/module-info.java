/** Reading, writing, auditing and converting tensor files and checkpoints. */
module dev.fewbits.checkpoints {
    requires transitive dev.fewbits.emulation;
    requires com.fasterxml.jackson.databind;
    requires de.siegmar.fastcsv;

    exports dev.fewbits.checkpoints;
    exports dev.fewbits.checkpoints.model;
    exports dev.fewbits.checkpoints.internal.outputs to
            dev.fewbits.crosscheck;
    exports dev.fewbits.internal.files to
            dev.fewbits.models,
            dev.fewbits.crosscheck;
}
