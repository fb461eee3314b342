package dev.fewbits.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.fewbits.cli.commands.CastCommand;
import dev.fewbits.cli.commands.Commands;
import dev.fewbits.cli.commands.Subcommand;
import dev.fewbits.cli.terminal.StandardOutput;
import dev.fewbits.cli.terminal.Status;
import dev.fewbits.formats.BadInputException;
import java.io.BufferedWriter;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import picocli.CommandLine;
import picocli.CommandLine.ParseResult;

/** The entry point of the command line. */
public final class Main {
    private static final List<String> WITHOUT_TENSORS =
            List.of("help", "--help", "--version", "cast", "completion", "formats", "schemes");

    /** Up to so many elements the scalar twin is done before the SIMD loops would be compiled. */
    private static final String SIMD_AFTER = "4000000";

    private Main() {}

    public static void main(String[] args) {
        Locale.setDefault(Locale.ROOT);
        prepareSimd(args.length == 0 ? "help" : args[0]);
        StandardOutput results = new StandardOutput();
        PrintWriter out = new PrintWriter(new BufferedWriter(new OutputStreamWriter(results, UTF_8), 1 << 16));
        PrintWriter err =
                new PrintWriter(new OutputStreamWriter(new FileOutputStream(FileDescriptor.err), UTF_8), true);
        int status = run(out, err, args);
        Optional<String> loss = results.loss();
        loss.ifPresent(cause -> err.println("fewbits: cannot write the results to standard output: " + cause));
        System.exit(loss.isPresent() ? Status.BAD_INPUT : status);
    }

    private static void prepareSimd(String command) {
        if (!WITHOUT_TENSORS.contains(command)) {
            VectorModule.load();
        }
        // A cross-check must meet the SIMD loops in every case.
        if (!command.equals("crosscheck")) {
            System.getProperties().putIfAbsent("fewbits.simdAfter", SIMD_AFTER);
        }
    }

    /** Runs one command and returns its exit status. */
    static int run(PrintWriter out, PrintWriter err, String... args) {
        try {
            Optional<Subcommand> plainCast = CastCommand.ifPlain(args, out);
            if (plainCast.isPresent()) {
                return plainCast.get().run();
            }
            String[] words = args.length == 0 || args[0].equals("help") ? asHelp(args) : args;
            ParseResult parsed =
                    Commands.parserFor(words).setOut(out).setErr(err).parseArgs(words);
            if (CommandLine.printHelpIfRequested(parsed)) {
                return Status.DONE;
            }
            // picocli would otherwise take "--json cast" and print text.
            if (parsed.hasSubcommand() && !parsed.matchedOptions().isEmpty()) {
                throw new BadInputException("options go after the command, as in 'fewbits formats --json'");
            }
            return parsed.asCommandLineList().getLast().<Subcommand>getCommand().run();
        } catch (RuntimeException | VirtualMachineError | LinkageError e) {
            return Status.report(e, List.of(args).contains("--json"), out, err);
        } finally {
            out.flush();
            err.flush();
        }
    }

    private static String[] asHelp(String[] args) {
        return args.length < 2 ? new String[] {"--help"} : new String[] {args[1], "--help"};
    }
}
