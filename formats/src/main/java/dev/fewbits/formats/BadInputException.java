package dev.fewbits.formats;

/** Input that fewbits cannot use. The message names the value or file, the cause and, where there is one, the cure. */
public class BadInputException extends IllegalArgumentException {
    private static final long serialVersionUID = 1L;

    public BadInputException(String message) {
        super(message);
    }

    public BadInputException(String message, Throwable cause) {
        super(message, cause);
    }
}
