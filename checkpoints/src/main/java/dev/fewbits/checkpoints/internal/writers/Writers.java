package dev.fewbits.checkpoints.internal.writers;

import dev.fewbits.formats.BadInputException;
import java.util.Locale;

/** The layouts of other projects that fewbits writes. */
public final class Writers {
    private Writers() {}

    public static LayoutWriter named(String layout, boolean dynamicActivations) {
        return switch (layout.toLowerCase(Locale.ROOT).replace('_', '-')) {
            case "compressed-tensors" -> new CompressedTensorsWriter(dynamicActivations);
            case "block-fp8", "fp8-block", "fp8", "deepseek" -> new BlockFp8Writer();
            default ->
                throw new BadInputException(
                        "unknown layout '" + layout + "': use fewbits, compressed-tensors or block-fp8");
        };
    }
}
