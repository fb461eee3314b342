package dev.fewbits.quant;

/**
 * What a preset follows.
 *
 * @param version a release, or the commit of a peer that has none
 * @param entryPoint the peer's function or class that does the same
 * @param wasRun whether the peer's recorded outputs confirm the preset; otherwise its source was only read
 */
public record Provenance(String peer, String version, String entryPoint, boolean wasRun) {
    /** Such as {@code torchao 0.18.0, run}. */
    @Override
    public String toString() {
        return peer + " " + version + (wasRun ? ", run" : ", read");
    }
}
