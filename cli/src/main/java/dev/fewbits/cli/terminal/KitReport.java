package dev.fewbits.cli.terminal;

import dev.fewbits.explain.Diagnosis;
import dev.fewbits.explain.Fault;
import dev.fewbits.explain.KitResults;
import dev.fewbits.explain.TestKit;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** What {@code vectors} says of a kit that it wrote, or of the results that it checked against one. */
public final class KitReport {
    private final TestKit kit;
    private final Report report;

    public KitReport(TestKit kit, Report report) {
        this.kit = kit;
        this.report = report;
    }

    public void written(Path folder) {
        kit.notes().forEach(report::warn);
        report.print(
                () -> Json.object(
                        "output", folder,
                        "cases", kit.cases(),
                        "cannot_reveal", kit.cannotReveal(),
                        "only_ragged_reveals", kit.onlyRaggedReveals(),
                        "notes", kit.notes()),
                () -> {
                    report.line("Wrote " + Numbers.count(kit.cases().size(), "case") + " to " + folder + ": "
                            + String.join(", ", kit.cases()));
                    printBlindSpots();
                    report.line("Save each result as RESULTS/CASE.bin, then run: fewbits vectors --check " + folder
                            + " RESULTS");
                });
    }

    /** Prints each case's diagnosis, and returns the exit status. */
    public int checked(KitResults results) {
        Map<String, Diagnosis> found = results.diagnoses();
        List<String> failed = results.failed();
        List<String> undecided = results.undecided();
        List<String> skipped =
                kit.cases().stream().filter(name -> !found.containsKey(name)).toList();
        report.print(
                () -> Json.object(
                        "passed",
                        results.passed().size(),
                        "failed",
                        failed.size(),
                        "undecided",
                        undecided,
                        "skipped",
                        skipped,
                        "cases",
                        found.entrySet().stream().map(KitReport::json),
                        "cannot_reveal",
                        kit.cannotReveal(),
                        "only_ragged_reveals",
                        kit.onlyRaggedReveals()),
                () -> {
                    printCases(found, failed.isEmpty() ? undecided : failed);
                    report.line("");
                    report.line(results.passed().size() + " passed, " + failed.size() + " failed"
                            + (undecided.isEmpty() ? "" : ", " + undecided.size() + " undecided")
                            + (skipped.isEmpty() ? "" : ", " + skipped.size() + " not checked"));
                    if (skipped.isEmpty()) {
                        printBlindSpots();
                    }
                });
        return results.isRight() ? Status.DONE : Status.FOUND;
    }

    private static Map<String, @Nullable Object> json(Map.Entry<String, Diagnosis> each) {
        Map<String, @Nullable Object> json = Json.object("case", each.getKey());
        json.putAll(ExplainReport.json(each.getValue()));
        return json;
    }

    private void printCases(Map<String, Diagnosis> found, List<String> notPassed) {
        Table table = new Table("case", "verdict", ">bad", "cause or accumulator");
        found.forEach((name, diagnosis) -> table.row(
                name,
                diagnosis.verdict(),
                Numbers.grouped(diagnosis.errors().bad()),
                diagnosis
                        .match()
                        .map(match -> String.join(", ", match.accumulators()))
                        .orElse(ids(diagnosis.causes().stream()
                                .map(Diagnosis.Cause::fault)
                                .toList()))));
        report.table(table);
        found.entrySet().stream()
                .filter(each -> notPassed.contains(each.getKey()))
                .findFirst()
                .ifPresent(first -> {
                    report.line("");
                    report.line("Case " + first.getKey());
                    ExplainReport.print(first.getValue(), report);
                });
    }

    private void printBlindSpots() {
        List<Fault> ragged = kit.onlyRaggedReveals();
        List<Fault> hidden = kit.cannotReveal().stream()
                .filter(fault -> !ragged.contains(fault))
                .toList();
        if (!hidden.isEmpty()) {
            report.line("This shape cannot reveal: " + ids(hidden));
        }
        if (!ragged.isEmpty()) {
            report.line("Only the case ragged, which has another shape, reveals: " + ids(ragged));
        }
    }

    private static String ids(List<Fault> faults) {
        return faults.stream().map(Fault::id).collect(Collectors.joining(", "));
    }
}
