package dev.fewbits.cli.options;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.formats.BadInputException;
import picocli.CommandLine.Option;

/** The {@code --backend} and {@code --threads} options. */
public final class BackendOptions {
    private static final int MAX_THREADS = 4096;

    @Option(
            names = "--backend",
            paramLabel = "B",
            description = "java (the default), vector, scalar, hip, or one of yours in FEWBITS_CLASSPATH.")
    private String name = "java";

    @Option(
            names = "--threads",
            paramLabel = "N",
            description = "Threads of the Java backends (default: all cores). Results do not depend on it.")
    private int threads = Runtime.getRuntime().availableProcessors();

    public int threads() {
        return threads;
    }

    public Backend open() {
        return open(name);
    }

    public Backend open(String backend) {
        if (threads < 1 || threads > MAX_THREADS) {
            throw new BadInputException("--threads takes a number from 1 to " + MAX_THREADS + ", not " + threads);
        }
        return Backends.named(backend, threads);
    }
}
