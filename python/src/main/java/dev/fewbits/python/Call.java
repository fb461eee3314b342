package dev.fewbits.python;

import dev.fewbits.backend.UnavailableException;
import dev.fewbits.cli.VectorModule;
import dev.fewbits.cli.terminal.SafeText;
import dev.fewbits.formats.BadInputException;
import java.io.UncheckedIOException;
import java.util.Locale;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.LongBinaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One call from Python: its arguments, then {@link #run} or {@link #start}. The reply's first line is {@code ok} or the
 * kind of failure, and the rest is the result or the message.
 */
public final class Call {
    private static LongBinaryOperator allocator = (_, _) -> 0;

    private final String operation;
    private final Arguments arguments = new Arguments();
    private final Results results;
    private final FutureTask<String> task = new FutureTask<>(this::run);
    private @Nullable Thread worker;

    /** The caller's library has a type of its own for each format in {@code types}, where they stand between spaces. */
    public Call(long id, String operation, String types) {
        this.operation = operation;
        results = new Results(bytes -> allocator.applyAsLong(id, bytes), types);
    }

    /** Comes first. Given a call's id and a size, {@code memory} returns an address, or 0 if there is no room. */
    public static void prepare(LongBinaryOperator memory) {
        Locale.setDefault(Locale.ROOT);
        VectorModule.load();
        allocator = memory;
    }

    public void option(String name, String value) {
        arguments.addOption(name, value);
    }

    /** A row-major array that stays where it is until the call has ended. A narrow code takes a whole byte. */
    public void array(String name, String format, long address, long[] shape) {
        arguments.addArray(name, format, address, shape);
    }

    /** Works on this thread. */
    public String run() {
        try {
            return "ok\n" + new Operations(arguments, results).run(operation);
        } catch (BadInputException | UncheckedIOException e) {
            return "bad-input\n" + SafeText.terminal(String.valueOf(e.getMessage()));
        } catch (UnavailableException e) {
            return "unavailable\n" + e.getMessage();
        } catch (OutOfMemoryError e) {
            return "out-of-memory\n" + e.getMessage();
        }
    }

    /** Works on another thread, so that Python can attend to Ctrl-C. */
    public void start() {
        worker = Thread.ofPlatform().daemon().name("fewbits-call").start(task);
    }

    /** The reply, or null if it is not there within this time. */
    public @Nullable String await(long milliseconds) throws InterruptedException, ExecutionException {
        try {
            return task.get(milliseconds, TimeUnit.MILLISECONDS);
        } catch (TimeoutException _) {
            return null;
        }
    }

    /** Returns once nothing touches the arrays any more. */
    public void stop() throws InterruptedException {
        if (worker != null && task.cancel(true)) {
            worker.join();
        }
    }
}
