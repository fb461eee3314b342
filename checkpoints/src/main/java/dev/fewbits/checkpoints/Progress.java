package dev.fewbits.checkpoints;

/** Hears how far a long job has come, in one call at a time, from any of its threads. */
@FunctionalInterface
public interface Progress {
    /** Tells nobody. */
    Progress NONE = (item, done, total) -> {};

    /** Work on {@code item} starts, with {@code done} of {@code total} units behind it. */
    void at(String item, long done, long total);
}
