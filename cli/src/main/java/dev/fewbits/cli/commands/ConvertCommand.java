package dev.fewbits.cli.commands;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Destination;
import dev.fewbits.checkpoints.Fp8Converter;
import dev.fewbits.chips.Architecture;
import dev.fewbits.cli.options.OutputOptions;
import dev.fewbits.cli.terminal.Json;
import dev.fewbits.cli.terminal.Numbers;
import dev.fewbits.cli.terminal.ProgressBar;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.cli.terminal.Status;
import dev.fewbits.cli.terminal.Table;
import dev.fewbits.formats.Labels;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "convert",
        sortOptions = false,
        description =
                "Move an FP8 checkpoint between OCP (H100, MI350, MI400) and FNUZ (MI300). If a value cannot be kept, nothing is written and the status is 1.")
final class ConvertCommand implements Subcommand {
    private static final int LOSSES_SHOWN = 20;

    @Parameters(paramLabel = "SOURCE", description = "An FP8 file, checkpoint folder or hf:OWNER/MODEL.")
    private String source = "";

    @Option(names = "--to", required = true, paramLabel = "fnuz|ocp", description = "The flavour to convert to.")
    private String to = "";

    @Mixin
    OutputOptions output;

    @Option(names = "--dry-run", description = "Check and count, and write nothing.")
    private boolean dryRun;

    @Option(names = "--accept-loss", description = "Write the result even where a value cannot be kept.")
    private boolean acceptLoss;

    @Mixin
    Report report;

    @Override
    public int run() {
        Architecture.Fp8 flavour = Labels.parse("FP8 flavour", to, Architecture.Fp8.values());
        Optional<Destination> destination = dryRun ? Optional.empty() : Optional.of(output.destination());
        try (Checkpoint checkpoint = report.open(source)) {
            Fp8Converter.Result result = convert(checkpoint, flavour, destination);
            Map<String, String> leftBehind =
                    destination.map(copy -> report.leftBehind(checkpoint, copy)).orElse(Map.of());
            return print(result, flavour, destination.map(Destination::path), leftBehind);
        } catch (Fp8Converter.LossException e) {
            return print(e.result(), flavour, Optional.empty(), Map.of());
        }
    }

    private Fp8Converter.Result convert(
            Checkpoint checkpoint, Architecture.Fp8 flavour, Optional<Destination> destination) {
        try (ProgressBar progress = report.progress()) {
            if (destination.isEmpty()) {
                return Fp8Converter.dryRun(checkpoint, flavour, progress);
            }
            return acceptLoss
                    ? Fp8Converter.writeAcceptingLoss(checkpoint, flavour, destination.get(), progress)
                    : Fp8Converter.write(checkpoint, flavour, destination.get(), progress);
        }
    }

    private int print(
            Fp8Converter.Result result,
            Architecture.Fp8 flavour,
            Optional<Path> written,
            Map<String, String> leftBehind) {
        report.print(() -> json(result, flavour, written, leftBehind), () -> printText(result, flavour, written));
        return result.losses().isEmpty() || acceptLoss ? Status.DONE : Status.FOUND;
    }

    private static String loaders(Architecture.Fp8 flavour) {
        return flavour == Architecture.Fp8.FNUZ
                ? "FNUZ is for MI300 kernels and loaders that take the stored bytes as they are. vLLM and SGLang convert at load: give them the OCP original."
                : "OCP is for H100, MI350 and MI400, for transformers, and for vLLM and SGLang on any chip, since they convert at load on MI300.";
    }

    private static Map<String, ?> json(
            Fp8Converter.Result result,
            Architecture.Fp8 flavour,
            Optional<Path> written,
            Map<String, String> leftBehind) {
        return Json.object(
                "output",
                written,
                "to",
                flavour,
                "left_behind",
                leftBehind,
                "values_unchanged",
                result.losses().isEmpty(),
                "tensors",
                result.tensors(),
                "codes",
                result.codes(),
                "scales",
                result.scales(),
                "remapped_negative_zeros",
                result.negativeZeros(),
                "remapped_nans",
                result.nans(),
                "not_kept",
                result.losses().stream()
                        .map(loss -> Json.object(
                                "tensor",
                                loss.tensor(),
                                "count",
                                loss.count(),
                                "index",
                                loss.index(),
                                "value",
                                loss.value(),
                                "became",
                                loss.became())),
                "loaders",
                loaders(flavour));
    }

    private void printText(Fp8Converter.Result result, Architecture.Fp8 flavour, Optional<Path> written) {
        report.line((written.isPresent() ? "Converted " : "Would convert ") + Numbers.count(result.codes(), "code")
                + " in " + Numbers.count(result.tensors(), "tensor") + " to " + flavour
                + written.map(path -> ", in " + path).orElse(""));
        report.line(Numbers.count(result.scales(), "scale")
                + (flavour == Architecture.Fp8.FNUZ ? " doubled; " : " halved; ")
                + Numbers.count(result.negativeZeros(), "negative zero") + " and " + Numbers.count(result.nans(), "NaN")
                + " remapped");
        if (result.losses().isEmpty()) {
            report.line("Every code and scale was checked: code x scale is exactly what it was.");
        } else {
            report.line(Numbers.count(
                            result.losses().stream()
                                    .mapToLong(Fp8Converter.Loss::count)
                                    .sum(),
                            "value") + " in " + Numbers.count(result.losses().size(), "tensor")
                    + " cannot be kept. For an exact model, quantize the original to " + flavour + ".");
            Table table = new Table("tensor", ">not kept", ">first at", ">value", ">became");
            result.losses().stream()
                    .limit(LOSSES_SHOWN)
                    .forEach(loss -> table.row(
                            loss.tensor(),
                            Numbers.grouped(loss.count()),
                            loss.index(),
                            Numbers.exact(loss.value()),
                            Numbers.exact(loss.became())));
            report.table(table);
            if (!acceptLoss) {
                report.line("Nothing was written. Add --accept-loss to write it with these changes.");
            }
        }
        report.line(loaders(flavour));
    }
}
