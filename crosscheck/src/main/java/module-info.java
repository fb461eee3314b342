/** Holding a backend or a kernel's dump against the emulation, and naming the fault. */
module dev.fewbits.crosscheck {
    requires transitive dev.fewbits.sqnr;
    requires transitive dev.fewbits.checkpoints;
    requires com.fasterxml.jackson.databind;

    exports dev.fewbits.crosscheck;
    exports dev.fewbits.explain;
}
