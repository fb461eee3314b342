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
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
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
            description = "Instead, a scheme for each tensor, from analyze --budget.")
    private @Nullable Path planFile;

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
        if (schemeName != null && planFile == null) {
            Scheme scheme = AnalyzeCommand.dynamicScheme(schemeName);
            Optional<CheckpointExporter> export = layouts.export(scheme);
            quantize(
                    checkpoint ->
                            export.isPresent() ? linearLayers(checkpoint, export.get()) : tensors.select(checkpoint),
                    _ -> scheme,
                    export);
        } else if (planFile != null && schemeName == null) {
            if (layouts.isGiven()) {
                throw new BadInputException("a plan is written in the fewbits layout alone: leave out --layout and"
                        + " --dynamic-activations, or give one --scheme");
            }
            Plan plan = Plan.read(planFile);
            quantize(checkpoint -> plan.select(checkpoint, tensors), plan::schemeOf, Optional.empty());
        } else {
            throw new BadInputException("give either --scheme S, such as mxfp4, or --plan F from analyze --budget");
        }
        return Status.DONE;
    }

    private void quantize(
            Function<Checkpoint, Selection> select,
            Function<String, Scheme> schemeOf,
            Optional<CheckpointExporter> export) {
        Destination destination = output.destination();
        try (Backend backend = backends.open();
                Checkpoint checkpoint = report.open(source)) {
            Selection selection = select.apply(checkpoint);
            if (selection.chosen().isEmpty()) {
                throw Skipped.nothingLeft("quantize", checkpoint, selection.skipped());
            }

            long bytes;
            try (ProgressBar progress = report.progress()) {
                bytes = export.isPresent()
                        ? export.get().write(checkpoint, selection.chosen(), backend, destination, progress)
                        : CheckpointQuantizer.write(
                                checkpoint, asStored(selection, schemeOf), backend, destination, progress);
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
    }

    private static Map<String, Scheme> asStored(Selection selection, Function<String, Scheme> schemeOf) {
        Map<String, Scheme> schemes = new LinkedHashMap<>();
        for (Entry entry : selection.chosen()) {
            Scheme scheme = schemeOf.apply(entry.name());
            schemes.put(entry.name(), selection.isTransposed(entry) ? scheme.transposed() : scheme);
        }
        return schemes;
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
                        "output",
                        destination.path(),
                        "scheme",
                        schemeName,
                        "plan",
                        planFile,
                        "source_bytes",
                        bytesBefore,
                        "bytes",
                        bytes,
                        "quantized",
                        selection.chosen().stream().map(Entry::name),
                        "transposed",
                        selection.chosen().stream()
                                .filter(selection::isTransposed)
                                .map(Entry::name),
                        "skipped",
                        selection.skipped().stream().map(Skipped::json)),
                () -> {
                    report.line("Quantized " + Numbers.count(selection.chosen().size(), "tensor")
                            + (planFile == null ? " to " + schemeName : " as " + planFile + " says") + ": "
                            + Numbers.bytes(bytesBefore) + " became " + Numbers.bytes(bytes) + " in "
                            + destination.path());
                    selection.transposedNote().ifPresent(report::line);
                    Skipped.summarize(selection.skipped()).forEach(line -> report.line("Copied " + line));
                });
    }
}
