package dev.fewbits.cli.commands;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.cli.terminal.Json;
import dev.fewbits.cli.terminal.Numbers;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.cli.terminal.Status;
import dev.fewbits.cli.terminal.Table;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(name = "inspect", description = "List a source's tensors with their shapes and schemes.")
final class InspectCommand implements Subcommand {
    @Parameters(paramLabel = "SOURCE", description = "A file, a checkpoint folder or hf:OWNER/MODEL.")
    private String source = "";

    @Mixin
    Report report;

    @Override
    public int run() {
        try (Checkpoint checkpoint = report.open(source)) {
            List<Entry> entries = checkpoint.entries();
            long elements = entries.stream().mapToLong(Entry::size).sum();
            long bytes = entries.stream().mapToLong(Entry::storedBytes).sum();
            report.print(
                    () -> Json.object(
                            "source", checkpoint.label(),
                            "layout", checkpoint.layout(),
                            "elements", elements,
                            "bytes", bytes,
                            "tensors", entries.stream().map(InspectCommand::json),
                            "metadata", checkpoint.metadata()),
                    () -> {
                        Table table = new Table("tensor", "shape", "type", ">bits", ">size");
                        entries.forEach(entry -> table.row(
                                entry.name(),
                                entry.shape(),
                                entry.type(),
                                Numbers.fixed(bits(entry)),
                                Numbers.bytes(entry.storedBytes())));
                        report.table(table);
                        report.line("");
                        report.line(Numbers.count(entries.size(), "tensor") + " ("
                                + Numbers.grouped(entries.stream()
                                        .filter(Entry::isQuantized)
                                        .count()) + " quantized), " + Numbers.count(elements, "element") + ", "
                                + Numbers.bytes(bytes) + ", layout: " + checkpoint.layout());
                    });
        }
        return Status.DONE;
    }

    private static Map<String, ?> json(Entry entry) {
        return Json.object(
                "name", entry.name(),
                "shape", entry.shape(),
                "type", entry.type(),
                "scheme", entry.scheme(),
                "bits_per_weight", bits(entry),
                "bytes", entry.storedBytes(),
                "stored_as", entry.storedAs());
    }

    private static double bits(Entry entry) {
        return entry.size() == 0 ? 0 : (double) entry.storedBytes() * Byte.SIZE / (double) entry.size();
    }
}
