package dev.fewbits.cli.terminal;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Destination;
import dev.fewbits.checkpoints.OpenTensor;
import dev.fewbits.checkpoints.Sources;
import java.io.PrintWriter;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The {@code --json} option, and a command's way to both output streams. All text is made safe for a terminal. */
public final class Report {
    @Spec(Spec.Target.MIXEE)
    public CommandSpec command;

    @Option(names = "--json", description = "Print one JSON object instead of text.")
    private boolean json;

    private final @Nullable PrintWriter results;

    /** For picocli, which knows the streams. */
    public Report() {
        results = null;
    }

    /** For a command that runs without picocli and prints results alone. */
    public Report(PrintWriter results, boolean json) {
        this.results = results;
        this.json = json;
    }

    boolean isJson() {
        return json;
    }

    /** Prints the result in the form that was asked for. {@link Json#print} says what the object may hold. */
    public void print(Supplier<Map<String, ?>> object, Runnable text) {
        if (json) {
            Json.print(object.get(), out());
        } else {
            text.run();
        }
    }

    public void line(String text) {
        out().println(SafeText.terminal(text));
    }

    public void table(Table table) {
        table.print(out());
    }

    public void warn(String text) {
        command.commandLine().getErr().println("fewbits: " + SafeText.terminal(text));
    }

    /** A bar on standard error if that is a terminal, and otherwise nothing. */
    public ProgressBar progress() {
        return new ProgressBar(command.commandLine().getErr(), ProgressBar.isErrorATerminal());
    }

    /** Opens a SOURCE, and passes on what the user should hear of it. */
    public Checkpoint open(String source) {
        Checkpoint checkpoint;
        try (ProgressBar downloads = progress()) {
            checkpoint = Sources.open(source, downloads);
        }
        checkpoint.notes().forEach(this::warn);
        return checkpoint;
    }

    /** Names the source's files that a folder made from it lacks. */
    public Map<String, String> leftBehind(Checkpoint source, Destination copy) {
        Map<String, String> files = copy.isSingleFile() ? Map.of() : source.filesLeftBehind();
        files.forEach((file, what) -> warn("left behind " + file + ": " + what));
        return files;
    }

    /** Likewise for a T. */
    public OpenTensor openTensor(String tensor) {
        OpenTensor open;
        try (ProgressBar downloads = progress()) {
            open = Sources.openTensor(tensor, downloads);
        }
        open.checkpoint().notes().forEach(this::warn);
        return open;
    }

    /** Standard output itself, for text that is already safe. */
    PrintWriter out() {
        return results != null ? results : command.commandLine().getOut();
    }
}
