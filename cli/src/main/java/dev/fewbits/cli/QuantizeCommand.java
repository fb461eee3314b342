package dev.fewbits.cli;

import dev.fewbits.backend.Backend;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.CheckpointExporter;
import dev.fewbits.checkpoints.CheckpointQuantizer;
import dev.fewbits.checkpoints.Destination;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.Export;
import dev.fewbits.checkpoints.internal.outputs.Replacement;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.quant.Scheme;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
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

    /** What was written. */
    private record Written(List<String> quantized, List<Skipped> copied, long bytes, List<Export.Support> support) {}

    @Override
    public int run() {
        Optional<CheckpointExporter> exporter = layouts.exporter();
        if (schemeName != null && planFile != null) {
            throw needsOneChoice();
        }
        Optional<Scheme> scheme = Optional.ofNullable(schemeName).map(AnalyzeCommand::dynamicScheme);
        exporter.ifPresent(layout -> scheme.ifPresent(layout::stored));
        Optional<Plan> plan = Optional.ofNullable(planFile).map(Plan::read);
        if (scheme.isEmpty() && plan.isEmpty() && exporter.isEmpty()) {
            throw needsOneChoice();
        }
        Destination destination = output.destination();
        plan.ifPresent(
                read -> Replacement.requireApartFrom(destination.path(), read.file(), "the plan " + read.file()));
        try (Backend backend = backends.open();
                Checkpoint checkpoint = report.open(source)) {
            Selection selection =
                    plan.map(read -> read.select(checkpoint, tensors)).orElseGet(() -> tensors.select(checkpoint));
            Function<String, Scheme> schemeOf =
                    name -> scheme.orElseGet(() -> plan.orElseThrow().schemeOf(name));
            boolean keepsCodes = exporter.isPresent() && !checkpoint.layout().equals("plain");
            if (scheme.isEmpty() && plan.isEmpty() && !keepsCodes) {
                throw needsOneChoice();
            }
            if (selection.chosen().isEmpty() && !(keepsCodes && scheme.isEmpty())) {
                throw Skipped.nothingLeft("quantize", checkpoint, selection.copied());
            }
            Written written;
            try (ProgressBar progress = report.progress()) {
                if (exporter.isPresent()) {
                    Export export = export(exporter.get(), checkpoint, selection, scheme, plan);
                    written = exported(export, checkpoint, selection, export.write(backend, destination, progress));
                } else {
                    Map<String, Scheme> schemes = selection.asStored(schemeOf);
                    long bytes = CheckpointQuantizer.write(checkpoint, schemes, backend, destination, progress);
                    written = new Written(List.copyOf(schemes.keySet()), selection.copied(), bytes, List.of());
                }
            }
            print(
                    checkpoint,
                    selection,
                    destination,
                    exporter.isPresent() ? asLoaded(written, checkpoint, destination) : written);
        }
        return Status.DONE;
    }

    private static BadInputException needsOneChoice() {
        return new BadInputException("give either --scheme S, such as mxfp4, or --plan F from analyze --budget");
    }

    private static Export export(
            CheckpointExporter exporter,
            Checkpoint checkpoint,
            Selection selection,
            Optional<Scheme> scheme,
            Optional<Plan> plan) {
        for (Entry entry : selection.chosen()) {
            if (selection.axis(entry) != checkpoint.model().of(entry.name()).inputAxis()) {
                throw new BadInputException("loaders decide for themselves whether '" + entry.name()
                        + "' is [in, out]: leave out --in-out, and any \"transposed\" in the plan");
            }
        }
        if (scheme.isPresent()) {
            return exporter.plan(checkpoint, selection.chosen(), scheme.get());
        }
        return exporter.plan(
                checkpoint,
                plan.map(read -> selection.chosen().stream()
                                .collect(Collectors.toMap(Entry::name, entry -> read.schemeOf(entry.name()))))
                        .orElse(Map.of()));
    }

    private static Written exported(Export export, Checkpoint checkpoint, Selection selection, long bytes) {
        Map<String, String> copied = new LinkedHashMap<>(export.leftPlain());
        selection.copied().forEach(one -> copied.put(one.tensor(), one.reason()));
        checkpoint.entries().forEach(entry -> copied.putIfAbsent(entry.name(), "plain in the source"));
        export.quantized().forEach(copied::remove);
        return new Written(export.quantized(), Skipped.each(copied), bytes, export.support());
    }

    /** No loader takes weights without the model's config. */
    private Written asLoaded(Written written, Checkpoint checkpoint, Destination destination) {
        if (!destination.isSingleFile() && checkpoint.model().type().isPresent()) {
            return written;
        }
        report.warn(
                "servers need the model's config.json too: for a result that they load, quantize the model's folder into a folder");
        return new Written(written.quantized, written.copied, written.bytes, List.of());
    }

    private void print(Checkpoint checkpoint, Selection selection, Destination destination, Written written) {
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
                        written.bytes,
                        "quantized",
                        written.quantized,
                        "transposed",
                        written.quantized.stream().filter(name -> selection.isTransposed(checkpoint.entry(name))),
                        "skipped",
                        written.copied.stream().map(Skipped::json),
                        "left_behind",
                        leftBehind,
                        "loaders",
                        written.support.stream()
                                .map(one -> Json.object(
                                        "loader", one.loader(), "loads", one.loads(), "detail", one.detail()))),
                () -> {
                    String how = schemeName != null
                            ? " to " + schemeName
                            : planFile != null ? " as " + planFile + " says" : " as they were";
                    report.line("Quantized " + Numbers.count(written.quantized.size(), "tensor") + how + ": "
                            + Numbers.bytes(bytesBefore) + " became " + Numbers.bytes(written.bytes) + " in "
                            + destination.path());
                    selection
                            .transposedNote()
                            .filter(_ -> written.support.isEmpty())
                            .ifPresent(report::line);
                    Skipped.summarize(written.copied).forEach(line -> report.line("Copied " + line));
                    written.support.forEach(one -> report.line(
                            one.loader() + (one.loads() ? " should load it: " : " will not load it: ") + one.detail()));
                });
    }
}
