package dev.fewbits.cli;

import dev.fewbits.backend.Backend;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.CheckpointExporter;
import dev.fewbits.checkpoints.CheckpointQuantizer;
import dev.fewbits.checkpoints.Destination;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.quant.Scheme;
import java.nio.file.Files;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "quantize", sortOptions = false, description = "Write a quantized copy of a model.")
final class QuantizeCommand implements Subcommand {
    @Parameters(paramLabel = "SOURCE", description = "A file, a checkpoint folder or hf:OWNER/MODEL.")
    private String source = "";

    @Option(names = "--scheme", required = true, paramLabel = "S", description = "Such as mxfp4 or int4/group=128.")
    private String schemeName = "";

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
        Scheme scheme = AnalyzeCommand.dynamicScheme(schemeName);
        Optional<CheckpointExporter> export = layouts.export(scheme);
        Destination destination = output.destination();
        try (Backend backend = backends.open();
                Checkpoint checkpoint = report.open(source)) {
            Selection selection =
                    export.isPresent() ? linearLayers(checkpoint, export.get()) : tensors.select(checkpoint);
            if (selection.chosen().isEmpty()) {
                throw Skipped.nothingLeft("quantize", checkpoint, selection.skipped());
            }

            long bytes;
            try (ProgressBar progress = report.progress()) {
                bytes = export.isPresent()
                        ? export.get().write(checkpoint, selection.chosen(), backend, destination, progress)
                        : CheckpointQuantizer.write(
                                checkpoint, plan(selection, scheme), backend, destination, progress);
            }
            if (export.isPresent()
                    && (destination.isSingleFile()
                            || !checkpoint
                                    .path()
                                    .map(path -> Files.exists(path.resolve("config.json")))
                                    .orElse(false))) {
                report.warn(
                        "servers need the model's config.json too: for a result that they load, quantize the model's folder into a folder");
            }
            print(
                    selection,
                    destination,
                    checkpoint.entries().stream().mapToLong(Entry::storedBytes).sum(),
                    bytes);
        }
        return Status.DONE;
    }

    private static Map<String, Scheme> plan(Selection selection, Scheme scheme) {
        Scheme transposed = scheme.transposed();
        Map<String, Scheme> plan = new LinkedHashMap<>();
        selection
                .chosen()
                .forEach(entry -> plan.put(entry.name(), selection.isTransposed(entry) ? transposed : scheme));
        return plan;
    }

    private Selection linearLayers(Checkpoint checkpoint, CheckpointExporter export) {
        Selection selection = tensors.select(
                checkpoint,
                entry -> CheckpointExporter.sensitiveRole(entry)
                        .filter(_ -> !tensors.hasIncludes())
                        .map(role -> role + ", which only --include takes")
                        .or(() -> export.objection(entry)));
        selection.chosen().stream().filter(selection::isTransposed).findFirst().ifPresent(entry -> {
            throw new BadInputException("'" + entry.name() + "' is a Conv1D weight, stored as [in, out] ("
                    + selection.transposed().evidence()
                    + "), and loaders of this layout take only Linear layers: leave out --layout");
        });
        return selection;
    }

    private void print(Selection selection, Destination destination, long bytesBefore, long bytes) {
        report.print(
                () -> Json.object(
                        "output", destination.path(),
                        "scheme", schemeName,
                        "source_bytes", bytesBefore,
                        "bytes", bytes,
                        "quantized", selection.chosen().stream().map(Entry::name),
                        "transposed",
                                selection.chosen().stream()
                                        .filter(selection::isTransposed)
                                        .map(Entry::name),
                        "skipped", selection.skipped().stream().map(Skipped::json)),
                () -> {
                    report.line("Quantized " + Numbers.count(selection.chosen().size(), "tensor") + " to " + schemeName
                            + ": " + Numbers.bytes(bytesBefore) + " became " + Numbers.bytes(bytes) + " in "
                            + destination.path());
                    selection.transposedNote().ifPresent(report::line);
                    Skipped.summarize(selection.skipped()).forEach(line -> report.line("Copied " + line));
                });
    }
}
