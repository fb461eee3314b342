package dev.fewbits.backend;

/**
 * An operation with its inputs, as data. A request checks its arguments when it is made, so every backend refuses the
 * same bad input in the same words. Later releases may add kinds; a backend refuses one that it does not know.
 *
 * @param <R> what the operation gives
 */
public interface Request<R> {
    /** Lets a backend that switches over requests return its result without an unchecked cast. */
    Class<R> resultType();
}
