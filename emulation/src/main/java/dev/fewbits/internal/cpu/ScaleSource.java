package dev.fewbits.internal.cpu;

/** Where a pass gets each band's scales from. */
interface ScaleSource {
    /** For work that has no scales. */
    ScaleSource NONE = (band, workspace) -> {};

    /** Whether {@link #scan} must see every tile of a band before {@link #finish}. */
    default boolean scans() {
        return false;
    }

    /** Empties the ranges in {@code workspace.band}. */
    default void startScan(Workspace workspace) {}

    /** Widens the ranges in {@code workspace.band}. */
    default void scan(Tile tile, Workspace workspace) {}

    /** Leaves the band's scales in {@code workspace.band}. */
    void finish(Band band, Workspace workspace);
}
