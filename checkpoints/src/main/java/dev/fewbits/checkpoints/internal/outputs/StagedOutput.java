package dev.fewbits.checkpoints.internal.outputs;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.Interruption;
import dev.fewbits.internal.files.InputFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/**
 * Makes a file or a folder appear complete or not at all. It is written in a hidden folder beside its destination and
 * then renamed. That folder goes when the work fails or the JVM is stopped; after a kill, the next run removes it.
 */
public final class StagedOutput {
    /** Creates the file or the folder at the given path, where nothing is yet. */
    @FunctionalInterface
    public interface Writing {
        void to(Path path) throws IOException;
    }

    static final String MARK = ".fewbits-partial-";
    private static final String THIS_PROCESS = Long.toHexString(new Random().nextLong()) + "-";
    private static final String LOCK = "lock";
    private static final String EARLIER = "earlier";

    private final Path destination;
    private final boolean replace;
    private final Path target;
    private final Path stage;
    private boolean abandoned;

    private StagedOutput(Path destination, boolean replace) throws IOException {
        this.destination = destination;
        this.replace = replace;
        target = Replacement.placeOf(destination);
        Path parent = target.getParent();
        if (parent == null) {
            throw new BadInputException("cannot replace " + destination + ": choose another name");
        }
        if (!Files.isDirectory(parent)) {
            Files.createDirectories(parent);
        }
        String prefix =
                MARK + Integer.toHexString(target.getFileName().toString().hashCode()) + "-";
        for (String name : InputFiles.list(parent)) {
            // Closing a channel to the lock of another thread would release that lock.
            if (name.startsWith(prefix) && !name.startsWith(prefix + THIS_PROCESS)) {
                removeIfStale(parent.resolve(name));
            }
        }
        stage = Files.createTempDirectory(parent, prefix + THIS_PROCESS);
    }

    /**
     * Runs {@code writing}, and moves what it made to the destination.
     *
     * @throws BadInputException if the destination is taken or cannot be written; it is then as it was
     */
    public static void write(Path destination, boolean replace, Writing writing) {
        Replacement.requireAllowed(destination, replace);
        try {
            new StagedOutput(destination, replace).run(writing);
        } catch (IOException e) {
            Interruption.check();
            throw new BadInputException(
                    "cannot write " + destination + ": " + InputFiles.reason(e)
                            + ". Nothing was changed: make room, or choose a place that you may write to",
                    e);
        }
    }

    private void run(Writing writing) throws IOException {
        Thread onExit = new Thread(this::abandon);
        Runtime.getRuntime().addShutdownHook(onExit);
        try (FileChannel lock =
                FileChannel.open(stage.resolve(LOCK), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
            isFree(lock);

            Path result = stage.resolve("result");
            writing.to(result);
            if (Files.isDirectory(result)) {
                Replacement.mark(result);
            }
            if (Files.isDirectory(result) == Files.isDirectory(target)) {
                Privacy.inherit(target, result);
            }
            Interruption.check();
            commit(result);
        } finally {
            abandon();
            try {
                Runtime.getRuntime().removeShutdownHook(onExit);
            } catch (IllegalStateException alreadyExiting) {
                // The hook does the same work.
            }
        }
    }

    private synchronized void commit(Path result) throws IOException {
        if (abandoned) {
            throw new IOException("the run was stopped");
        }
        // Two threads must not both find the place free.
        synchronized (StagedOutput.class) {
            Replacement.requireAllowed(destination, replace);
            if (!Files.exists(target, LinkOption.NOFOLLOW_LINKS)) {
                Files.move(result, target);
                return;
            }
        }
        if (Files.isDirectory(target) && !Files.isDirectory(result)) {
            throw new BadInputException(destination + " is a folder, and the result is a file: choose another name");
        }
        // The earlier result goes only once the new one would survive a power cut.
        for (Path file : deepestFirst(result)) {
            if (Files.isRegularFile(file)) {
                try (FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
                    channel.force(true);
                }
            }
        }
        if (!Files.isDirectory(result)) {
            Files.move(result, target, StandardCopyOption.ATOMIC_MOVE);
            return;
        }
        Files.move(target, stage.resolve(EARLIER), StandardCopyOption.ATOMIC_MOVE);
        Files.move(result, target, StandardCopyOption.ATOMIC_MOVE);
    }

    private synchronized void abandon() {
        abandoned = true;
        remove(stage);
    }

    private void removeIfStale(Path other) {
        try (FileChannel lock = FileChannel.open(other.resolve(LOCK), StandardOpenOption.WRITE)) {
            if (isFree(lock)) {
                remove(other);
            }
        } catch (IOException notOurs) {
            // It is another user's, or has just gone.
        }
        Replacement.requireAllowed(destination, replace);
    }

    /** Takes the lock if nobody holds it. On a file system without locks, nothing counts as stale. */
    private static boolean isFree(FileChannel lock) {
        try {
            return lock.tryLock() != null;
        } catch (IOException | OverlappingFileLockException e) {
            return false;
        }
    }

    private void remove(Path folder) {
        try {
            // A run that ended between the two renames has left the earlier result here.
            if (Files.exists(folder.resolve(EARLIER)) && !Files.exists(target)) {
                Files.move(folder.resolve(EARLIER), target);
            }
            for (Path file : deepestFirst(folder)) {
                Files.deleteIfExists(file);
            }
        } catch (IOException | UncheckedIOException e) {
            // What is left is hidden, and the next run tries again.
        }
    }

    private static List<Path> deepestFirst(Path root) throws IOException {
        try (Stream<Path> files = Files.walk(root)) {
            return files.toList().reversed();
        }
    }
}
