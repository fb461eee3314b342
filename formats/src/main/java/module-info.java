/** Number formats as values: encode, decode, round. */
module dev.fewbits.formats {
    requires static transitive org.jspecify;

    exports dev.fewbits.formats;
    exports dev.fewbits.formats.internal to
            dev.fewbits.emulation,
            dev.fewbits.checkpoints,
            dev.fewbits.crosscheck,
            dev.fewbits.hip;
}
