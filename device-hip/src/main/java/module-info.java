/** The GPU backend. Start the JVM with {@code --enable-native-access=dev.fewbits.hip}. */
module dev.fewbits.hip {
    requires transitive dev.fewbits.emulation;

    exports dev.fewbits.hip;

    provides dev.fewbits.backend.BackendProvider with
            dev.fewbits.hip.HipProvider;
}
