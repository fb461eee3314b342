package dev.fewbits.checkpoints.internal.layouts;

import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.formats.BadInputException;

/** A layer whose tensors contradict each other or the config, in a way that an audit has a name for. */
public final class DamagedException extends BadInputException {
    private static final long serialVersionUID = 1L;

    private final String id;
    private final String remedy;

    DamagedException(String id, String message, String remedy) {
        super(message);
        this.id = id;
        this.remedy = remedy;
    }

    static DamagedException missing(Contents contents, String tensor) {
        return new DamagedException(
                "missing-tensor",
                contents.describeAbsence(tensor),
                "download the missing files again, or quantize the layer again");
    }

    /** A layer that is quantized though its config says that it is not. */
    public static DamagedException skipped() {
        return new DamagedException(
                "quantized-but-skipped",
                "it is quantized, but the config lists it as skipped, so a loader takes its codes for values or fails",
                "take it off the config's skip list, or store it plain");
    }

    /** Why a tensor cannot be read, as a fault. */
    public static Defect faultOf(String tensor, BadInputException cause) {
        String message = String.valueOf(cause.getMessage());
        return cause instanceof DamagedException named
                ? Defect.error(named.id, tensor, message, named.remedy)
                : Defect.error(
                        "unreadable",
                        tensor,
                        message,
                        "make the config agree with the tensors, or quantize the layer again");
    }
}
