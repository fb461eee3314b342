package dev.fewbits.checkpoints.model;

import java.util.Locale;

/** The part of a model that turns pictures or sound into input for its language model, with its projector. */
public enum Tower {
    VISION,
    AUDIO;

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
