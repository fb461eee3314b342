package dev.fewbits.checkpoints;

import java.util.stream.Stream;

/** Tells which convention a checkpoint follows. */
final class Conventions {
    private Conventions() {}

    static Convention of(Contents contents) {
        return new StoredLayout(contents);
    }

    /** Whether the name is that of a part which means nothing without a config. */
    static boolean needsConfig(String name) {
        return Stream.of("qweight", "weight_packed", "weight_scale", "weight_scale_inv")
                .anyMatch(name::endsWith);
    }
}
