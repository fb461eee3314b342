package dev.fewbits.cli.commands;

import dev.fewbits.cli.options.TypedNumbers;
import dev.fewbits.cli.terminal.CastResult;
import dev.fewbits.cli.terminal.Json;
import dev.fewbits.cli.terminal.Numbers;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.cli.terminal.Status;
import dev.fewbits.cli.terminal.Table;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Draws;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import java.io.PrintWriter;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "cast",
        sortOptions = false,
        description = "Show what a value becomes in a format and why, or what a code means.")
public final class CastCommand implements Subcommand {
    @Option(
            names = "--format",
            required = true,
            paramLabel = "F",
            description = "Such as e4m3fn; 'fewbits formats' lists them.")
    private Format format = Formats.F32;

    @Option(
            names = "--overflow",
            paramLabel = "MODE",
            description = "saturate (the default), saturate-finite or nonfinite.")
    private Overflow overflow = Overflow.SATURATE;

    @Option(
            names = {"--round", "--rounding"},
            paramLabel = "MODE",
            description = "nearest-even (the default), nearest-away, toward-zero, up, down or stochastic.")
    private Rounding rounding = Rounding.NEAREST_EVEN;

    @Option(names = "--seed", paramLabel = "N", description = "The seed of stochastic rounding.")
    private long seed;

    @Option(names = "--decode", description = "Take codes, such as 126, 0x7E or 0b1111110, instead of values.")
    private boolean decode;

    @Parameters(arity = "1..*", paramLabel = "VALUE", description = "Numbers, such as 0.3, -1e-4, inf or nan.")
    private List<String> arguments = new ArrayList<>();

    @Mixin
    Report report;

    /**
     * Reads the plainest command lines without picocli, which takes longer to start than the JVM does. Empty for any other,
     * and for every mistake.
     */
    public static Optional<Subcommand> ifPlain(String[] words, PrintWriter out) {
        if (words.length < 4 || !words[0].equals("cast") || !words[1].equals("--format")) {
            return Optional.empty();
        }
        CastCommand command = new CastCommand();
        command.arguments.addAll(List.of(words).subList(3, words.length));
        command.decode = command.arguments.remove("--decode");
        command.report = new Report(out, command.arguments.remove("--json"));
        if (command.arguments.isEmpty() || command.arguments.stream().anyMatch(word -> !word.matches("-?[0-9.].*"))) {
            return Optional.empty();
        }
        try {
            command.format = Format.parse(words[2]);
        } catch (BadInputException leftToPicocli) {
            return Optional.empty();
        }
        return Optional.of(command);
    }

    @Override
    public int run() {
        List<CastResult> results = new ArrayList<>();
        for (String word : TypedNumbers.split(arguments)) {
            results.add(
                    decode
                            ? CastResult.decoded(format, word, TypedNumbers.code(word, format))
                            : encode(word, results.size()));
        }
        report.print(
                () -> Json.object("format", format, "results", results.stream().map(CastCommand::json)), () -> {
                    Table table =
                            new Table(">input", ">value", "code", "bits", ">below", ">above", decode ? "kind" : "why");
                    for (CastResult result : results) {
                        table.row(
                                result.input(),
                                Numbers.exact(result.value()),
                                result.hex(),
                                result.bits(),
                                neighbour(result.below()).map(Numbers::exact).orElse("-"),
                                neighbour(result.above()).map(Numbers::exact).orElse("-"),
                                result.explanation());
                    }
                    report.table(table);
                });
        return Status.DONE;
    }

    private CastResult encode(String word, int index) {
        double value = TypedNumbers.value(word);
        return CastResult.encoded(
                format, word, value, format.encode(value, rounding, overflow, Draws.at(seed, index)), rounding);
    }

    private static Map<String, ?> json(CastResult result) {
        return Json.object(
                "input", result.input(),
                "code", new BigInteger(Long.toUnsignedString(result.code())),
                "value", result.value(),
                "hex", result.hex(),
                "bits", result.bits(),
                "below", neighbour(result.below()),
                "above", neighbour(result.above()),
                "reason", result.reason(),
                "explanation", result.explanation());
    }

    private static Optional<Double> neighbour(double value) {
        return Double.isNaN(value) ? Optional.empty() : Optional.of(value);
    }
}
