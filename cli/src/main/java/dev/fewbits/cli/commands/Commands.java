package dev.fewbits.cli.commands;

import dev.fewbits.cli.terminal.Json;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.cli.terminal.Status;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.gemm.ScaleOrder;
import dev.fewbits.layout.TensorLayout;
import dev.fewbits.quant.Scheme;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** The list of commands. Only the one that is run gets loaded, which keeps the start short. */
@Command(
        name = "fewbits",
        description = "Exact, fast low-precision numerics.",
        synopsisSubcommandLabel = "COMMAND",
        footer = "%nExit status: 0 done, 1 a check found a difference or a fault, 2 bad input, 3 unavailable.")
public final class Commands implements Subcommand {
    /** In the order of the help. The class of {@code name} is {@code NameCommand}. */
    private static final List<String> NAMES = List.of(
            "analyze",
            "evaluate",
            "quantize",
            "dequantize",
            "compare",
            "diff",
            "explain",
            "vectors",
            "crosscheck",
            "probe",
            "devices",
            "gemm",
            "inspect",
            "audit",
            "convert",
            "cast",
            "formats",
            "schemes",
            "completion");

    @Mixin
    Report report;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Show this help.")
    boolean help;

    @Option(
            names = {"-V", "--version"},
            description = "Show the version.")
    boolean version;

    public static CommandLine parserFor(String... args) {
        CommandLine line = new CommandLine(new Commands());
        for (String name : needed(args)) {
            line.addSubcommand(name, load(name));
        }
        line.setExpandAtFiles(false)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setUsageHelpWidth(100)
                .registerConverter(Format.class, Format::parse)
                .registerConverter(Scheme.class, text -> Scheme.parse(text))
                .registerConverter(ScaleOrder.class, text -> ScaleOrder.parse(text))
                .registerConverter(TensorLayout.class, text -> TensorLayout.parse(text))
                .registerConverter(Rounding.class, Rounding::parse)
                .registerConverter(Overflow.class, Overflow::parse);
        // So that -inf and -1e-4 are values.
        Optional.ofNullable(line.getSubcommands().get("cast"))
                .ifPresent(cast -> cast.setUnmatchedOptionsArePositionalParams(true));
        return line;
    }

    private static List<String> needed(String[] args) {
        if (args.length > 0 && NAMES.contains(args[0])) {
            return List.of(args[0]);
        }
        return args.length == 1 && args[0].equals("--version") ? List.of() : NAMES;
    }

    private static Class<?> load(String name) {
        String type = Character.toUpperCase(name.charAt(0)) + name.substring(1) + "Command";
        return Objects.requireNonNull(
                Class.forName(Commands.class.getModule(), Commands.class.getPackageName() + "." + type), type);
    }

    @Override
    public int run() {
        if (!version) {
            throw new BadInputException("name a command: one of " + NAMES);
        }
        String number =
                Objects.requireNonNullElse(Commands.class.getPackage().getImplementationVersion(), "unpackaged");
        report.print(() -> Json.object("version", number), () -> report.line("fewbits " + number));
        return Status.DONE;
    }
}
