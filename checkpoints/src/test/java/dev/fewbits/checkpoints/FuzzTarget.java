package dev.fewbits.checkpoints;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.files.InputFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/** What tools/fuzz gives to Jazzer. The first byte of an input picks the parser. */
public final class FuzzTarget {
    private static final FuzzedParser[] PARSERS = FuzzedParser.values();
    private static final Path SCRATCH = Path.of(System.getProperty("fewbits.fuzz.scratch", "target/fuzz/scratch"));

    private FuzzTarget() {}

    /** Writes the seeds into the folder that is named. */
    public static void main(String[] arguments) throws IOException {
        for (int kind = 0; kind < PARSERS.length; kind++) {
            List<byte[]> seeds = FuzzSeeds.of(PARSERS[kind]);
            for (int i = 0; i < seeds.size(); i++) {
                Files.write(
                        Path.of(arguments[0], PARSERS[kind] + "-" + i),
                        ByteBuffer.allocate(1 + seeds.get(i).length)
                                .put((byte) kind)
                                .put(seeds.get(i))
                                .array());
            }
        }
    }

    public static void fuzzerTestOneInput(byte[] input) throws IOException {
        if (input.length == 0) {
            return;
        }
        try {
            PARSERS[Math.floorMod(input[0], PARSERS.length)].feed(Arrays.copyOfRange(input, 1, input.length), SCRATCH);
        } catch (BadInputException refusal) {
            if (refusal.getMessage() == null || refusal.getMessage().isBlank()) {
                throw new AssertionError("a refusal without a cause", refusal);
            }
        } finally {
            for (String name : InputFiles.list(SCRATCH)) {
                Files.delete(SCRATCH.resolve(name));
            }
        }
    }
}
