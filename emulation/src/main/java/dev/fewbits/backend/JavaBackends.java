package dev.fewbits.backend;

/**
 * The service through which {@link Backends} reaches the built-in backends, which lie above this package. Programs
 * neither call nor implement it: see {@link BackendProvider}.
 */
public interface JavaBackends {
    Backend scalar(int threads);

    /** Call this only when the incubator module is present. */
    Backend vector(int threads);
}
