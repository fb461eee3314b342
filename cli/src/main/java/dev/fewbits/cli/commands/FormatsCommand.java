package dev.fewbits.cli.commands;

import dev.fewbits.cli.terminal.Json;
import dev.fewbits.cli.terminal.Numbers;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.cli.terminal.Status;
import dev.fewbits.cli.terminal.Table;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "formats", description = "List the number formats.")
final class FormatsCommand implements Subcommand {
    @Mixin
    Report report;

    @Override
    public int run() {
        report.print(() -> Json.object("formats", Formats.common().stream().map(FormatsCommand::json)), () -> {
            Table table = new Table("format", ">bits", ">lowest", ">largest", ">smallest positive", "special values");
            Formats.common()
                    .forEach(format -> table.row(
                            format,
                            format.bits(),
                            Numbers.exact(format.min()),
                            Numbers.exact(format.max()),
                            Numbers.exact(format.minPositive()),
                            specials(format)));
            report.table(table);
            report.line("");
            report.line("Others go by their names: int2 to int8, uint2 to uint8, floats such as e3m4 or e3m4b2fnuz,"
                    + " and tables such as codebook:-1:0:0.25:1.");
        });
        return Status.DONE;
    }

    private static Map<String, ?> json(Format format) {
        return Json.object(
                "name",
                format,
                "bits",
                format.bits(),
                "min",
                format.min(),
                "max",
                format.max(),
                "min_positive",
                format.minPositive(),
                "specials",
                specials(format));
    }

    private static String specials(Format format) {
        if (!(format instanceof FloatFormat floats)) {
            return "none";
        }
        return switch (floats.specials()) {
            case IEEE -> "NaN, infinities, -0";
            case NAN_ONLY -> "NaN, -0";
            case FNUZ -> "NaN";
            case FINITE -> "-0";
            case POWERS_OF_TWO -> "NaN; no zero";
        };
    }
}
