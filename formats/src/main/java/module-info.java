/** Number formats as values: encode, decode, round. */
module dev.fewbits.formats {
    requires static transitive org.jspecify;

    exports dev.fewbits.formats;
}
