package dev.fewbits.cli.commands;

import dev.fewbits.backend.Backend;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.CheckpointDequantizer;
import dev.fewbits.checkpoints.Destination;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.cli.options.BackendOptions;
import dev.fewbits.cli.options.OutputOptions;
import dev.fewbits.cli.terminal.Json;
import dev.fewbits.cli.terminal.Numbers;
import dev.fewbits.cli.terminal.ProgressBar;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.cli.terminal.Status;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "dequantize", sortOptions = false, description = "Write a quantized model's values as plain floats.")
final class DequantizeCommand implements Subcommand {
    @Parameters(paramLabel = "SOURCE", description = "A quantized file, checkpoint folder or hf:OWNER/MODEL.")
    private String source = "";

    @Mixin
    OutputOptions output;

    @Option(names = "--dtype", paramLabel = "F", description = "f32 (the default), bf16, f16 or f64.")
    private Format type = Formats.F32;

    @Mixin
    BackendOptions backends;

    @Mixin
    Report report;

    @Override
    public int run() {
        Destination destination = output.destination();
        try (Backend backend = backends.open();
                Checkpoint checkpoint = report.open(source)) {
            long bytes;
            try (ProgressBar progress = report.progress()) {
                bytes = CheckpointDequantizer.write(checkpoint, type, backend, destination, progress);
            }
            List<Entry> widened = checkpoint.entries().stream()
                    .filter(CheckpointDequantizer::widens)
                    .toList();
            List<String> bare = widened.stream()
                    .filter(entry -> !entry.isQuantized())
                    .map(Entry::name)
                    .toList();
            if (widened.isEmpty()) {
                report.warn(checkpoint.label() + " holds nothing quantized, so the result is a copy");
            } else if (!bare.isEmpty()) {
                report.warn("found no scale for " + Numbers.count(bare.size(), "tensor") + ", such as '"
                        + bare.getFirst() + "', and used 1");
            }
            Map<String, String> leftBehind = report.leftBehind(checkpoint, destination);
            report.print(
                    () -> Json.object(
                            "output",
                            destination.path(),
                            "dtype",
                            type,
                            "bytes",
                            bytes,
                            "left_behind",
                            leftBehind,
                            "dequantized",
                            widened.stream().map(Entry::name)),
                    () -> report.line("Dequantized " + Numbers.count(widened.size(), "tensor") + " to " + type + ": "
                            + Numbers.bytes(bytes) + " in " + destination.path()));
        }
        return Status.DONE;
    }
}
