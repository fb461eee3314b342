package dev.fewbits.internal.cpu;

import dev.fewbits.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** Where a pass gets each band's scales from. */
interface ScaleSource {
    /** For work that has no scales. */
    ScaleSource NONE = (band, workspace) -> {};

    /** A tensor whose ranges are needed: from the lowest value to the highest if {@code signed}, or else its amax. */
    record Scan(Tensor source, boolean signed) {}

    /** What must be scanned into {@code workspace.band} before {@link #finish}, if anything. */
    default @Nullable Scan scan() {
        return null;
    }

    /** Leaves the band's scales in {@code workspace.band}. */
    void finish(Band band, Workspace workspace);
}
