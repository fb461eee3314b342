package dev.fewbits.benchmarks;

import dev.fewbits.backend.UnavailableException;
import java.io.IOException;
import java.io.PrintStream;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.format.OutputFormatFactory;
import org.openjdk.jmh.runner.options.CommandLineOptionException;
import org.openjdk.jmh.runner.options.CommandLineOptions;
import org.openjdk.jmh.runner.options.VerboseMode;

/** JMH's command line, except that a case which its backend refuses is skipped with the reason, and any other failure gives status 1. */
public final class Jmh {
    private Jmh() {}

    public static void main(String[] args) throws CommandLineOptionException, IOException, RunnerException {
        CommandLineOptions options = new CommandLineOptions(args);
        if (options.shouldHelp()
                || options.shouldList()
                || options.shouldListWithParams()
                || options.shouldListProfilers()
                || options.shouldListResultFormats()) {
            org.openjdk.jmh.Main.main(args);
            return;
        }
        Report report = new Report(System.out);
        new Runner(
                        options,
                        OutputFormatFactory.createFormatInstance(
                                report, options.verbosity().orElse(VerboseMode.NORMAL)))
                .run();
        System.exit(report.failures > report.refusals ? 1 : 0);
    }

    /** JMH cannot skip a case. It prints a line for each that throws, and then the stack trace in one call. */
    static final class Report extends PrintStream {
        private static final String REFUSAL = UnavailableException.class.getName() + ": ";

        int failures;
        int refusals;

        Report(PrintStream out) {
            super(out, true, out.charset());
        }

        @Override
        public void println(@Nullable String text) {
            if ("<failure>".equals(text)) {
                failures++;
            } else if (text != null && text.startsWith(REFUSAL)) {
                refusals++;
                super.println(
                        "Skipped: " + text.lines().findFirst().orElseThrow().substring(REFUSAL.length()));
            } else {
                super.println(text);
            }
        }
    }
}
