package dev.fewbits.checkpoints.internal.layouts;

import dev.fewbits.formats.BadInputException;

/** Something that may be sound, and that fewbits does not read. It is never reported as a fault of the checkpoint. */
public final class NotReadException extends BadInputException {
    private static final long serialVersionUID = 1L;

    private final boolean lacksOnlyBlockSize;

    NotReadException(String found) {
        this(found, false);
    }

    NotReadException(String found, boolean lacksOnlyBlockSize) {
        super(found);
        this.lacksOnlyBlockSize = lacksOnlyBlockSize;
    }

    /** Whether the codes and the scales are known, and only which scale belongs to which code is not. */
    public boolean lacksOnlyBlockSize() {
        return lacksOnlyBlockSize;
    }

    /** The refusal as the user sees it. */
    BadInputException about(String subject) {
        return new BadInputException(
                "fewbits does not read " + subject + ": " + getMessage()
                        + ". It may be sound: export its weights as floats with the library that wrote it",
                this);
    }
}
