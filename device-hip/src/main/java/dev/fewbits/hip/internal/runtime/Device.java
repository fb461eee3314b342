package dev.fewbits.hip.internal.runtime;

import dev.fewbits.backend.UnavailableException;
import dev.fewbits.chips.Architecture;
import dev.fewbits.internal.work.Workers;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** One open GPU with the code loaded on it. Its owner lets one thread at a time use all but its memory. */
public final class Device implements AutoCloseable {
    private record Entry(Program program, String name) {}

    private final Driver driver;
    private final Architecture architecture;
    private final KernelCompiler compiler;
    private final DeviceMemory memory;

    // Holds the code images too: not every runtime copies one when it loads it.
    private final Arena arena;
    private final Map<Program, Long> modules = new HashMap<>();
    private final Map<Program, CompileFailure> failures = new HashMap<>();
    private final Map<Entry, Long> functions = new HashMap<>();

    @SuppressWarnings("MustBeClosedChecker") // close() closes the arena
    private Device(Driver driver, Settings settings) {
        this.driver = driver;
        architecture = Architecture.ofDevice(driver.target())
                .orElseThrow(() -> new UnavailableException("unsupported device: " + driver.product() + " is "
                        + driver.target() + ", and fewbits knows " + Architecture.all()));
        compiler = new KernelCompiler(driver.compiler(settings), settings, driver.target(), driver.version());
        memory = new DeviceMemory(driver);
        arena = Arena.ofShared();
    }

    /**
     * Opens an AMD GPU or, failing that, an NVIDIA one.
     *
     * @throws UnavailableException with each vendor's reason
     */
    public static Device open(Settings settings) {
        int ordinal = settings.device();
        try {
            return open(() -> new HipDriver(LibrarySearch.HIP.load(settings), ordinal), settings);
        } catch (UnavailableException amd) {
            try {
                return open(() -> new CudaDriver(LibrarySearch.CUDA.load(settings), ordinal), settings);
            } catch (UnavailableException nvidia) {
                throw new UnavailableException(
                        "the hip backend has no GPU to run on.\n  AMD: " + amd.getMessage() + "\n  NVIDIA: "
                                + nvidia.getMessage(),
                        nvidia);
            }
        }
    }

    private static Device open(Supplier<Driver> start, Settings settings) {
        try {
            Driver driver = start.get();
            try {
                return new Device(driver, settings);
            } catch (RuntimeException e) {
                driver.close();
                throw e;
            }
        } catch (UnsatisfiedLinkError e) {
            throw new UnavailableException("no library: " + e.getMessage() + ". Install ROCm 6, CUDA 12 or newer", e);
        }
    }

    public Architecture architecture() {
        return architecture;
    }

    public DeviceMemory memory() {
        return memory;
    }

    /** The handle of a kernel, which is compiled for this device's own target when first asked for. */
    public long function(Program program, String name) {
        return functions.computeIfAbsent(
                new Entry(program, name), entry -> driver.function(modules.computeIfAbsent(program, this::load), name));
    }

    /** Compiles programs side by side, so that they are in the cache when they are asked for. */
    public void prepare(Collection<Program> programs) {
        List<Program> missing = programs.stream()
                .distinct()
                .filter(program -> !modules.containsKey(program) && !failures.containsKey(program))
                .toList();
        new Workers(Runtime.getRuntime().availableProcessors())
                .run(
                        missing.size(),
                        () -> number -> compiler.compile(
                                missing.get(number).file(), missing.get(number).source()));
    }

    private long load(Program program) {
        if (failures.containsKey(program)) {
            throw failures.get(program);
        }
        try {
            byte[] code = compiler.compile(program.file(), program.source());
            return driver.load(arena.allocate(code.length, Long.BYTES).copyFrom(MemorySegment.ofArray(code)));
        } catch (CompileFailure e) {
            failures.put(program, e);
            throw e;
        }
    }

    /** A launch that is ready to be issued. */
    public Runnable launch(long function, int groups, int threads, int sharedBytes, Struct arguments) {
        MemorySegment bytes = arguments.toBytes(Arena.ofAuto());
        return () -> {
            try {
                driver.launch(function, groups, threads, sharedBytes, bytes);
            } finally {
                Reference.reachabilityFence(bytes);
            }
        };
    }

    /** On NVIDIA alone. */
    public int multiprocessors() {
        return ((CudaDriver) driver).multiprocessors();
    }

    /** On NVIDIA alone: see {@link CudaDriver#tensorMap}. */
    public Struct tensorMap(long address, long rows, long pitch) {
        return new Struct()
                .longs(((CudaDriver) driver).tensorMap(address, rows, pitch))
                .alignedTo(64);
    }

    /** Waits for the work that {@code submit} queues, and returns its time on the device's own clock. */
    public Duration time(Runnable submit) {
        return driver.time(submit);
    }

    @Override
    public void close() {
        try (arena) {
            memory.close();
            modules.values().forEach(driver::unload);
        } finally {
            driver.close();
        }
    }

    @Override
    public String toString() {
        return driver.product() + " (" + driver.target() + ", " + (driver.totalBytes() >> 20) + " MiB, "
                + compiler.version() + ")";
    }
}
