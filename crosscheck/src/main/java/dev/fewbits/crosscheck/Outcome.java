package dev.fewbits.crosscheck;

/**
 * What became of one case.
 *
 * @param detail for a failure, the first index with both values, then any diagnosis; for an unsupported case, the
 *     backend's reason; otherwise empty
 */
public record Outcome(String id, Status status, String detail) {
    /** An unsupported case checks nothing, so it is neither of the others. */
    public enum Status {
        PASSED,
        FAILED,
        UNSUPPORTED
    }
}
