package dev.fewbits.cli.options;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Destination;
import dev.fewbits.checkpoints.internal.outputs.Replacement;
import dev.fewbits.checkpoints.internal.outputs.StagedOutput;
import dev.fewbits.formats.BadInputException;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.regex.Pattern;

/** A report that an option such as {@code --csv} names. Without {@code --force} it replaces only one of its own kind. */
public record ReportFile(Path file, Kind kind, boolean force) {
    /** A kind of report, known by how it starts. */
    public enum Kind {
        RESULTS("tensor,scheme,sqnr_db,bits_per_weight,max_abs_error,"),
        PLAN("\\{\\s*\"version\" ?: 1,\\s*\"budget\" ?: [^,]+,\\s*\"bits_per_weight\""),
        ANALYSIS_PAGE("(?s)<!DOCTYPE html>.*<meta name=\"generator\" content=\"fewbits analyze\""),
        EVALUATION_PAGE("(?s)<!DOCTYPE html>.*<meta name=\"generator\" content=\"fewbits evaluate\""),
        EXPLANATION_PAGE("(?s)<!DOCTYPE html>.*<meta name=\"generator\" content=\"fewbits explain\"");

        private final Pattern start;

        Kind(String start) {
            this.start = Pattern.compile(start);
        }
    }

    /** Writes the report's text. */
    public interface Text {
        void to(Writer out) throws IOException;
    }

    /** Refuses, before the work, a path that cannot take the report or is part of an input. */
    public void check(List<Checkpoint> inputs) {
        if (Files.isDirectory(file)) {
            throw new BadInputException(file + " is a folder: name a file for the report");
        }
        if (isStream()) {
            return;
        }
        Destination destination = new Destination(file, force || isEarlierReport());
        inputs.forEach(isEarlierReport() ? destination::requireNoInputOf : destination::requireApartFrom);
        destination.requireFree();
    }

    /** Likewise, where other files are read too. */
    public void check(List<Checkpoint> inputs, List<Path> otherInputs) {
        otherInputs.forEach(input -> Replacement.requireApartFrom(file, input, "the input " + input));
        check(inputs);
    }

    private boolean isEarlierReport() {
        return Replacement.isReport(file, kind.start);
    }

    /** A pipe or a device cannot be renamed over, and holds nothing that could be lost. */
    private boolean isStream() {
        return Files.exists(file)
                && (!Files.isRegularFile(file) || file.toString().matches("/dev/(std(out|err)|fd/\\d+)"));
    }

    public void write(Text text) {
        if (isStream()) {
            try {
                writeTo(file, text, StandardOpenOption.APPEND);
            } catch (IOException e) {
                throw new BadInputException("cannot write " + file + ": " + e.getMessage(), e);
            }
        } else {
            StagedOutput.write(
                    file, force || isEarlierReport(), staged -> writeTo(staged, text, StandardOpenOption.CREATE_NEW));
        }
    }

    private static void writeTo(Path file, Text text, StandardOpenOption mode) throws IOException {
        try (Writer out = Files.newBufferedWriter(file, mode)) {
            text.to(out);
        }
    }
}
