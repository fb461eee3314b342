package dev.fewbits.checkpoints.internal.hub;

/** Hears how many bytes of a file have arrived. The total is -1 if the hub does not state it. */
@FunctionalInterface
public interface DownloadListener {
    void at(String file, long done, long total);
}
