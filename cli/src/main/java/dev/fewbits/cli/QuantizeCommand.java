package dev.fewbits.cli;

import dev.fewbits.backend.Backend;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.CheckpointQuantizer;
import dev.fewbits.checkpoints.Destination;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.quant.Scheme;
import java.util.LinkedHashMap;
import java.util.Map;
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
    SelectionOptions tensors;

    @Mixin
    BackendOptions backends;

    @Mixin
    Report report;

    @Override
    public int run() {
        Scheme scheme = AnalyzeCommand.dynamicScheme(schemeName);
        Destination destination = output.destination();
        try (Backend backend = backends.open();
                Checkpoint checkpoint = report.open(source)) {
            Selection selection = tensors.select(checkpoint);
            if (selection.chosen().isEmpty()) {
                throw Skipped.nothingLeft("quantize", checkpoint, selection.skipped());
            }
            Scheme transposed = scheme.transposed();
            Map<String, Scheme> plan = new LinkedHashMap<>();
            selection
                    .chosen()
                    .forEach(entry -> plan.put(entry.name(), selection.isTransposed(entry) ? transposed : scheme));
            long bytes;
            try (ProgressBar progress = report.progress()) {
                bytes = CheckpointQuantizer.write(checkpoint, plan, backend, destination, progress);
            }
            print(
                    selection,
                    destination,
                    checkpoint.entries().stream().mapToLong(Entry::storedBytes).sum(),
                    bytes);
        }
        return Status.DONE;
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
