package dev.fewbits.cli.terminal;

import dev.fewbits.checkpoints.Progress;
import java.io.Console;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** A line on a terminal that is redrawn as work goes on, and wiped on closing. */
public final class ProgressBar implements Progress, AutoCloseable {
    private static final int BAR_WIDTH = 24;
    private static final int ITEM_WIDTH = 44;
    private static final long REDRAW_NANOS = 100_000_000;
    private static final String WIPE = "\r\033[K";

    private final PrintWriter err;
    private final boolean visible;
    private boolean drawn;
    private long lastDrawn;

    public ProgressBar(PrintWriter err, boolean visible) {
        this.err = err;
        this.visible = visible;
    }

    /** {@link System#console()} speaks only of standard input and output, so it is the second choice. */
    static boolean isErrorATerminal() {
        if ("dumb".equals(System.getenv("TERM"))) {
            return false;
        }
        try {
            String device = Files.readSymbolicLink(Path.of("/proc/self/fd/2")).toString();
            return device.startsWith("/dev/pts/") || device.startsWith("/dev/tty");
        } catch (IOException | UnsupportedOperationException e) {
            return Optional.ofNullable(System.console())
                    .map(Console::isTerminal)
                    .orElse(false);
        }
    }

    @Override
    public synchronized void at(String item, long done, long total) {
        if (!visible || (drawn && System.nanoTime() - lastDrawn < REDRAW_NANOS)) {
            return;
        }
        double share = total <= 0 ? 0 : Math.min((double) done / (double) total, 1);
        int filled = (int) (share * BAR_WIDTH);
        String name = SafeText.terminal(item);
        err.print(WIPE + "[" + "#".repeat(filled) + "-".repeat(BAR_WIDTH - filled) + "] " + (int) (100 * share) + "% "
                + name.substring(Math.max(name.length() - ITEM_WIDTH, 0)));
        err.flush();
        drawn = true;
        lastDrawn = System.nanoTime();
    }

    @Override
    public void close() {
        wipe();
    }

    /** Clears the line for other text. The next step draws it again. */
    public synchronized void wipe() {
        if (drawn) {
            err.print(WIPE);
            err.flush();
            drawn = false;
        }
    }
}
