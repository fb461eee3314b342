package dev.fewbits.backend;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.Services;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.ServiceLoader;
import java.util.concurrent.atomic.AtomicBoolean;

/** Finds backends. Only {@link #java()} ever falls back, and it says so. */
public final class Backends {
    private static final String NO_VECTOR_MODULE =
            "the Vector API is not loaded: start Java with --add-modules jdk.incubator.vector";
    private static final boolean HAS_VECTOR_MODULE = hasVectorModule();
    private static final AtomicBoolean FALLBACK_LOGGED = new AtomicBoolean();

    private Backends() {}

    // By its classes, because a launcher may have loaded it after the JVM's start.
    private static boolean hasVectorModule() {
        try {
            Class.forName("jdk.incubator.vector.VectorShape", false, Backends.class.getClassLoader());
            return true;
        } catch (ClassNotFoundException e) {
            return false;
        }
    }

    /** The fastest pure-Java backend, on all cores. Methods that take no backend use it. */
    public static Backend java() {
        return java(cores());
    }

    /** {@link #vector(int)} if the Vector API is loaded. Otherwise {@link #scalar(int)}, with one logged hint. A brief
     * program can set the system property {@code fewbits.simdAfter} to the number of elements up to which the scalar twin is to
     * spare it the SIMD loops' warm-up.
     */
    public static Backend java(int threads) {
        if (!HAS_VECTOR_MODULE && !FALLBACK_LOGGED.getAndSet(true)) {
            System.getLogger("dev.fewbits").log(Level.INFO, "Using the slow scalar path, because " + NO_VECTOR_MODULE);
        }
        long simdAfter = Long.getLong("fewbits.simdAfter", 0);
        if (HAS_VECTOR_MODULE && simdAfter > 0) {
            return Services.get(JavaBackends.class).vectorAfter(simdAfter, threads);
        }
        return HAS_VECTOR_MODULE ? vector(threads) : scalar(threads);
    }

    /** The plain definition of every operation, on all cores. */
    public static Backend scalar() {
        return scalar(cores());
    }

    public static Backend scalar(int threads) {
        return Services.get(JavaBackends.class).scalar(threads);
    }

    /**
     * The SIMD kernels, on all cores.
     *
     * @throws UnavailableException if the Vector API is not loaded
     */
    public static Backend vector() {
        return vector(cores());
    }

    public static Backend vector(int threads) {
        if (!HAS_VECTOR_MODULE) {
            throw new UnavailableException("the vector backend is unavailable, because " + NO_VECTOR_MODULE);
        }
        return Services.get(JavaBackends.class).vector(threads);
    }

    /** The names of {@code scalar}, {@code vector} and every {@link BackendProvider}, whether or not they can run here. */
    public static List<String> names() {
        List<String> names = new ArrayList<>(List.of("scalar", "vector"));
        ServiceLoader.load(BackendProvider.class).forEach(provider -> names.add(provider.name()));
        return List.copyOf(names);
    }

    /**
     * Opens one of {@link #names()}, or {@link #java()} for {@code java} and {@code auto}.
     *
     * @throws UnavailableException with the reason, if this machine cannot run it
     */
    public static Backend named(String name) {
        return named(name, cores());
    }

    /** As {@link #named(String)}, with a limit on the threads of the Java backends. */
    public static Backend named(String name, int threads) {
        return switch (name.toLowerCase(Locale.ROOT)) {
            case "java", "auto" -> java(threads);
            case "scalar" -> scalar(threads);
            case "vector" -> vector(threads);
            default -> provider(name).open();
        };
    }

    private static BackendProvider provider(String name) {
        for (BackendProvider provider : ServiceLoader.load(BackendProvider.class)) {
            if (provider.name().equalsIgnoreCase(name)) {
                return provider;
            }
        }
        if (name.equalsIgnoreCase("hip")) {
            throw new UnavailableException("the hip backend is not on the class path: add fewbits-device-hip");
        }
        throw new BadInputException("unknown backend '" + name + "': use java or one of " + names()
                + ". Others are found on the class path, and by the launchers in FEWBITS_CLASSPATH");
    }

    private static int cores() {
        return Runtime.getRuntime().availableProcessors();
    }
}
