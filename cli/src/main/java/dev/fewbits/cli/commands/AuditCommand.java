package dev.fewbits.cli.commands;

import dev.fewbits.checkpoints.Audit;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Finding;
import dev.fewbits.chips.Architecture;
import dev.fewbits.cli.terminal.Json;
import dev.fewbits.cli.terminal.Numbers;
import dev.fewbits.cli.terminal.ProgressBar;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.cli.terminal.Status;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "audit",
        sortOptions = false,
        description =
                "Look for faults in a checkpoint before it is served. The status is 1 if there is one, and 2 if fewbits does not read all of it.")
final class AuditCommand implements Subcommand {
    private static final int SHOWN_OF_A_KIND = 10;

    @Parameters(paramLabel = "SOURCE", description = "A file, a checkpoint folder or hf:OWNER/MODEL.")
    private String source = "";

    @Option(
            names = {"--tp", "--tensor-parallel", "--tensor-parallel-size"},
            paramLabel = "N",
            description = "Also find blocks that a split over N ranks would cut.")
    private int ranks = 1;

    @Option(
            names = "--arch",
            paramLabel = "GFX",
            description = "Also find formats that this chip lacks, such as gfx942 or sm_90.")
    private @Nullable String architecture;

    @Mixin
    Report report;

    @Override
    public int run() {
        Audit audit = Audit.standard().withTensorParallel(ranks);
        if (architecture != null) {
            audit = audit.withArchitecture(Architecture.of(architecture));
        }
        List<Finding> findings;
        String layout;
        try (Checkpoint checkpoint = report.open(source);
                ProgressBar progress = report.progress()) {
            findings = audit.run(checkpoint, progress);
            layout = checkpoint.layout();
        }
        long faults = findings.stream()
                .filter(finding -> finding.severity() == Finding.Severity.ERROR)
                .count();
        long warnings = findings.size() - faults;
        report.print(
                () -> Json.object(
                        "source",
                        source,
                        "layout",
                        layout,
                        "errors",
                        faults,
                        "warnings",
                        warnings,
                        "findings",
                        findings.stream().map(AuditCommand::json)),
                () -> {
                    findings.stream()
                            .collect(Collectors.groupingBy(
                                    finding -> List.of(finding.severity(), finding.id(), finding.remedy()),
                                    LinkedHashMap::new,
                                    Collectors.toList()))
                            .values()
                            .forEach(this::printKind);
                    report.line(Numbers.count(faults, "error") + " and " + Numbers.count(warnings, "warning") + " in "
                            + source + " (layout: " + layout + ")");
                });
        return faults > 0 ? Status.FOUND : Status.DONE;
    }

    private void printKind(List<Finding> kind) {
        kind.stream()
                .limit(SHOWN_OF_A_KIND)
                .forEach(finding ->
                        report.line(finding.severity() + ": " + finding.tensor() + ": " + finding.message()));
        if (kind.size() > SHOWN_OF_A_KIND) {
            report.line("  and " + Numbers.grouped(kind.size() - SHOWN_OF_A_KIND)
                    + " more of this kind, which --json lists");
        }
        report.line("  Remedy: " + kind.getFirst().remedy());
        report.line("");
    }

    private static Map<String, ?> json(Finding finding) {
        return Json.object(
                "id", finding.id(),
                "tensor", finding.tensor(),
                "index", finding.index().isPresent() ? finding.index().getAsLong() : null,
                "severity", finding.severity(),
                "message", finding.message(),
                "remedy", finding.remedy());
    }
}
