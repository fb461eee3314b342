package dev.fewbits.cli.commands;

import dev.fewbits.cli.terminal.Json;
import dev.fewbits.cli.terminal.Numbers;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.cli.terminal.Status;
import dev.fewbits.cli.terminal.Table;
import dev.fewbits.quant.Provenance;
import dev.fewbits.quant.Scheme;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "schemes", description = "List the named schemes and presets, and how to write others.")
final class SchemesCommand implements Subcommand {
    private static final long[] LARGE_MATRIX = {4096, 4096};

    @Mixin
    Report report;

    @Override
    public int run() {
        report.print(() -> Json.object("schemes", Scheme.named().stream().map(SchemesCommand::json)), () -> {
            Table table = new Table("scheme", ">bits", "follows", "definition");
            Scheme.named()
                    .forEach(scheme -> table.row(
                            scheme,
                            Numbers.fixed(scheme.bitsPerWeight(LARGE_MATRIX)),
                            scheme.provenance().map(Provenance::toString).orElse(""),
                            scheme.definition()));
            report.table(table);
            report.line("");
            report.line("Bits are per weight of a 4096 x 4096 matrix, scales included.");
            report.line("A preset is confirmed by the peer's recorded outputs (run), or only by its source (read).");
            report.line("Any other scheme is FORMAT/GRANULARITY[/OPTION]..., and a named one takes options too:");
            report.line("  granularity  tensor, row, token, column, group=N, block=RxC");
            report.line(
                    "  options      asym, zero=float, max=224, scale=rceil, scale=mse, percentile=99.9, axis=0, ...");
            report.line("  examples     e4m3fnuz/tensor, int4/group=128/asym, e4m3fn/block=128x128, mxfp4/scale=rceil");
        });
        return Status.DONE;
    }

    private static Map<String, ?> json(Scheme scheme) {
        return Json.object(
                "name",
                scheme,
                "definition",
                scheme.definition(),
                "bits_per_weight",
                scheme.bitsPerWeight(LARGE_MATRIX),
                "follows",
                scheme.provenance().map(SchemesCommand::json));
    }

    private static Map<String, ?> json(Provenance provenance) {
        return Json.object(
                "peer", provenance.peer(),
                "version", provenance.version(),
                "entry_point", provenance.entryPoint(),
                "confirmed_by", provenance.wasRun() ? "running" : "reading");
    }
}
