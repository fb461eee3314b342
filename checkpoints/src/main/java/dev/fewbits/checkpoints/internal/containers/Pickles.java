package dev.fewbits.checkpoints.internal.containers;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.fewbits.formats.BadInputException;
import java.lang.foreign.MemorySegment;

/** Refuses Python pickles, which run code when they are loaded. */
public final class Pickles {
    private static final String EXPORT = "import sys, torch; from safetensors.torch import save_file; "
            + "d = torch.load(sys.argv[1], map_location='cpu', weights_only=True); "
            + "d = d.get('state_dict', d) if isinstance(d, dict) else {'tensor': d}; "
            + "save_file({k: v.detach().contiguous().clone() for k, v in d.items() if torch.is_tensor(v)}, sys.argv[2])";

    private Pickles() {}

    /** Whether the bytes open with the mark of protocols 2 to 5, as files of PyTorch before 1.6 do. */
    public static boolean isBare(MemorySegment bytes) {
        return bytes.byteSize() > 2
                && bytes.get(JAVA_BYTE, 0) == (byte) 0x80
                && bytes.get(JAVA_BYTE, 1) >= 2
                && bytes.get(JAVA_BYTE, 1) <= 5;
    }

    public static BadInputException refusal(String file) {
        return new BadInputException(file + " is a Python pickle, which can run code, so fewbits never loads it. "
                + "Export it with: python -c \"" + EXPORT + "\" " + quoted(file) + " "
                + quoted(file.replaceFirst("\\.\\w+$", "") + CheckpointFolder.SUFFIX));
    }

    private static String quoted(String word) {
        return "'" + word.replace("'", "'\\''") + "'";
    }
}
