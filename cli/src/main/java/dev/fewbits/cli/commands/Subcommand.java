package dev.fewbits.cli.commands;

/** One command. To add one, annotate a class of this type for picocli and list it in {@link Commands}. */
public interface Subcommand {
    /** Does the work and returns a {@link Status}. Bad input is an exception, which {@link Main} reports. */
    int run();
}
