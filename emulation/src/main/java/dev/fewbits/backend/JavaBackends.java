package dev.fewbits.backend;

/**
 * The service through which {@link Backends} reaches the built-in backends, which lie above this package. Programs
 * neither call nor implement it: see {@link BackendProvider}.
 */
public interface JavaBackends {
    Backend scalar(int threads);

    /** Call this only when the incubator module is present. */
    Backend vector(int threads);

    /** As {@link #vector}, once the program has asked for work on so many elements in all. */
    Backend vectorAfter(long elements, int threads);
}
