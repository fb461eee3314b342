package dev.fewbits.cli.commands;

import dev.fewbits.backend.Backend;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.CheckpointExporter;
import dev.fewbits.checkpoints.Destination;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.Export;
import dev.fewbits.checkpoints.internal.outputs.Replacement;
import dev.fewbits.cli.options.BackendOptions;
import dev.fewbits.cli.options.CalibrationOptions;
import dev.fewbits.cli.options.LayoutOptions;
import dev.fewbits.cli.options.OutputOptions;
import dev.fewbits.cli.options.SelectionOptions;
import dev.fewbits.cli.terminal.AnalysisText;
import dev.fewbits.cli.terminal.Json;
import dev.fewbits.cli.terminal.Numbers;
import dev.fewbits.cli.terminal.ProgressBar;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.cli.terminal.Status;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.models.LanguageModel;
import dev.fewbits.models.Plan;
import dev.fewbits.models.Quantization;
import dev.fewbits.models.Skipped;
import dev.fewbits.models.TensorSelection;
import dev.fewbits.quant.Scheme;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "quantize", sortOptions = false, description = "Write a quantized copy of a model.")
final class QuantizeCommand implements Subcommand {
    @Parameters(paramLabel = "SOURCE", description = "A file, a checkpoint folder or hf:OWNER/MODEL.")
    private String source = "";

    @Option(names = "--scheme", paramLabel = "S", description = "Such as mxfp4 or int4/group=128.")
    private @Nullable String schemeName;

    @Option(
            names = "--plan",
            paramLabel = "F",
            description =
                    "Instead, a scheme for each tensor, from analyze --budget. With neither, --layout takes a model"
                            + " that is quantized already.")
    private @Nullable Path planFile;

    @Option(
            names = "--method",
            paramLabel = "M",
            description = "rtn, plain rounding (the default), or gptq, which runs the model.")
    private Quantization.Method method = Quantization.Method.RTN;

    @Mixin
    CalibrationOptions calibration;

    @Mixin
    OutputOptions output;

    @Mixin
    LayoutOptions layouts;

    @Mixin
    SelectionOptions tensors;

    @Mixin
    BackendOptions backends;

    @Mixin
    Report report;

    @Override
    public int run() {
        Optional<CheckpointExporter> exporter = layouts.exporter();
        if (schemeName != null && planFile != null) {
            throw needsOneChoice();
        }
        Optional<Scheme> scheme = Optional.ofNullable(schemeName).map(Plan::dynamicScheme);
        exporter.ifPresent(layout -> scheme.ifPresent(layout::stored));
        Optional<Plan> plan = Optional.ofNullable(planFile).map(Plan::read);
        if (scheme.isEmpty() && plan.isEmpty() && exporter.isEmpty()) {
            throw needsOneChoice();
        }
        Destination destination = output.destination();
        Optional.ofNullable(planFile)
                .ifPresent(file -> Replacement.requireApartFrom(destination.path(), file, "the plan " + file));
        calibration
                .path()
                .ifPresent(file -> Replacement.requireApartFrom(destination.path(), file, "the calibration " + file));
        try (Backend backend = backends.open();
                Checkpoint checkpoint = report.open(source)) {
            if (scheme.isEmpty() && plan.isEmpty() && checkpoint.layout().equals("plain")) {
                throw needsOneChoice();
            }
            Quantization job = scheme.map(one -> Quantization.ofScheme(checkpoint, tensors.filter(), one))
                    .or(() -> plan.map(read -> Quantization.ofPlan(checkpoint, tensors.filter(), read)))
                    .orElseGet(() -> Quantization.ofCodes(checkpoint));
            job = calibrated(exporter.map(job::exportedBy).orElse(job), checkpoint, backend);
            Quantization.Written written;
            try (ProgressBar progress = report.progress()) {
                written = job.write(backend, destination, progress);
            }
            boolean isLoadable =
                    !destination.isSingleFile() && checkpoint.model().type().isPresent();
            if (exporter.isPresent() && !isLoadable) {
                report.warn(
                        "servers need the model's config.json too: for a result that they load, quantize the model's folder into a folder");
            }
            print(checkpoint, job.selection(), destination, written, isLoadable ? written.support() : List.of());
        }
        return Status.DONE;
    }

    private static BadInputException needsOneChoice() {
        return new BadInputException("give either --scheme S, such as mxfp4, or --plan F from analyze --budget");
    }

    private Quantization calibrated(Quantization job, Checkpoint checkpoint, Backend backend) {
        if (!calibration.isGiven() && method == Quantization.Method.RTN && !job.needsCalibration()) {
            return job;
        }
        if (!job.usesCalibration(method)) {
            throw new BadInputException(
                    "nothing here uses calibration: it serves --method gptq and scale=mse on plain weights, --static-activations and --kv-scheme");
        }
        LanguageModel model = LanguageModel.of(checkpoint, backend, backends.threads());
        return job.calibrated(model, calibration.tokens(model, report), method);
    }

    private void print(
            Checkpoint checkpoint,
            TensorSelection selection,
            Destination destination,
            Quantization.Written written,
            List<Export.Support> support) {
        long bytesBefore =
                checkpoint.entries().stream().mapToLong(Entry::storedBytes).sum();
        Map<String, String> leftBehind = report.leftBehind(checkpoint, destination);
        report.print(
                () -> Json.object(
                        "output",
                        destination.path(),
                        "scheme",
                        schemeName,
                        "plan",
                        planFile,
                        "source_bytes",
                        bytesBefore,
                        "bytes",
                        written.bytes(),
                        "quantized",
                        written.quantized(),
                        "transposed",
                        written.quantized().stream().filter(name -> selection.isTransposed(checkpoint.entry(name))),
                        "skipped",
                        Json.skipped(written.copied()),
                        "calibrated",
                        written.calibrated(),
                        "left_behind",
                        leftBehind,
                        "loaders",
                        support.stream()
                                .map(one -> Json.object(
                                        "loader", one.loader(), "loads", one.loads(), "detail", one.detail()))),
                () -> {
                    String how = schemeName != null
                            ? " to " + schemeName
                            : planFile != null ? " as " + planFile + " says" : " as they were";
                    report.line("Quantized " + Numbers.count(written.quantized().size(), "tensor") + how + ": "
                            + Numbers.bytes(bytesBefore) + " became " + Numbers.bytes(written.bytes()) + " in "
                            + destination.path());
                    if (written.calibrated() > 0) {
                        report.line("Calibration chose the codes of " + Numbers.count(written.calibrated(), "tensor"));
                    }
                    AnalysisText.transposedNote(selection)
                            .filter(_ -> support.isEmpty())
                            .ifPresent(report::line);
                    Skipped.summarize(written.copied()).forEach(line -> report.line("Copied " + line));
                    support.forEach(one -> report.line(
                            one.loader() + (one.loads() ? " should load it: " : " will not load it: ") + one.detail()));
                });
    }
}
