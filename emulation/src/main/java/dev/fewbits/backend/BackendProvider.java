package dev.fewbits.backend;

/** The {@link java.util.ServiceLoader} service through which a jar offers a backend. Creating one must be cheap. */
public interface BackendProvider {
    /** The name that {@link Backends#named} and {@code --backend} take. */
    String name();

    /**
     * Starts the backend.
     *
     * @throws UnavailableException with the reason, if this machine cannot run it
     */
    Backend open();
}
