package dev.fewbits.cli.terminal;

import dev.fewbits.backend.UnavailableException;
import dev.fewbits.formats.BadInputException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.util.concurrent.CancellationException;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** The exit statuses, and the one place where a failure becomes a status and a message. */
public final class Status {
    public static final int DONE = 0;
    /** A check found a difference or a fault. */
    public static final int FOUND = 1;

    public static final int BAD_INPUT = 2;
    public static final int UNAVAILABLE = 3;
    /** A fault of fewbits itself, which must not pass for one of the above. */
    static final int INTERNAL_ERROR = 70;

    /** As shells report Ctrl-C. */
    static final int INTERRUPTED = 130;

    private record Failure(int status, String message) {}

    private Status() {}

    public static int report(Throwable thrown, boolean json, PrintWriter out, PrintWriter err) {
        Failure failure = classify(thrown);
        err.println("fewbits: " + SafeText.lines(failure.message));
        if (System.getenv("FEWBITS_DEBUG") != null) {
            thrown.printStackTrace(err);
        }
        if (json) {
            Json.print(Json.object("error", failure.message, "status", failure.status), out);
        }
        return failure.status;
    }

    private static Failure classify(Throwable thrown) {
        String message = String.valueOf(thrown.getMessage());
        return switch (thrown) {
            case ParameterException e
            when e.getCause() instanceof BadInputException || e.getCause() instanceof UnavailableException ->
                classify(e.getCause());
            case ParameterException e -> new Failure(BAD_INPUT, usage(e));
            case BadInputException _ -> new Failure(BAD_INPUT, SafeText.terminal(message));
            case UnavailableException _ -> new Failure(UNAVAILABLE, message);
            case CancellationException _ -> new Failure(INTERRUPTED, "interrupted");
            case UncheckedIOException _ -> new Failure(BAD_INPUT, message);
            case OutOfMemoryError _ ->
                new Failure(
                        BAD_INPUT,
                        "out of memory (" + message
                                + "): allow more, as in JAVA_OPTS=-Xmx4g, or work on fewer tensors");
            case InternalError _
            when message.contains("unsafe memory access") ->
                new Failure(BAD_INPUT, "an input file was cut short or became unreadable while in use: run this again");
            default ->
                new Failure(
                        INTERNAL_ERROR,
                        "internal error: " + thrown + ". Please report it, with the output under FEWBITS_DEBUG=1");
        };
    }

    private static String usage(ParameterException mistake) {
        String hint = mistake instanceof UnmatchedArgumentException unknown
                        && !unknown.getSuggestions().isEmpty()
                ? " Did you mean " + unknown.getSuggestions().getFirst() + "?"
                : "";
        return mistake.getMessage() + "." + hint + " See '"
                + mistake.getCommandLine().getCommandSpec().qualifiedName() + " --help'";
    }
}
