package dev.fewbits.cli;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Destination;
import dev.fewbits.checkpoints.internal.outputs.StagedOutput;
import dev.fewbits.formats.BadInputException;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;

/** Writes a report that an option such as {@code --csv} names. An earlier one is replaced, and only by a complete one. */
final class ReportFile {
    /** Writes the report's text. */
    interface Text {
        void to(Writer out) throws IOException;
    }

    private ReportFile() {}

    /** Refuses, before the work, a path that cannot take a report or is part of the source. */
    static void check(Path file, Checkpoint source) {
        if (Files.isDirectory(file)) {
            throw new BadInputException(file + " is a folder: name a file for the report");
        }
        if (Files.isRegularFile(file)) {
            new Destination(file, true).requireApartFrom(source);
        }
    }

    static void write(Path file, Text text) {
        // A pipe or a device such as /dev/stdout cannot be renamed over.
        if (file.startsWith("/dev") ? Files.exists(file) : Files.exists(file) && !Files.isRegularFile(file)) {
            try {
                writeDirectly(file, text);
            } catch (IOException e) {
                throw new BadInputException("cannot write " + file + ": " + e.getMessage(), e);
            }
        } else {
            StagedOutput.write(file, true, staged -> writeDirectly(staged, text));
        }
    }

    private static void writeDirectly(Path file, Text text) throws IOException {
        try (Writer out = Files.newBufferedWriter(file)) {
            text.to(out);
        }
    }
}
