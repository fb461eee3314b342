package dev.fewbits.backend;

/** The input is sound, but the backend or hardware model that was asked for is missing or cannot do the request. */
public class UnavailableException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public UnavailableException(String message) {
        super(message);
    }

    public UnavailableException(String message, Throwable cause) {
        super(message, cause);
    }
}
