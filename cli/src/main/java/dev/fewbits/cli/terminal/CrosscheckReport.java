package dev.fewbits.cli.terminal;

import dev.fewbits.crosscheck.Outcome;
import dev.fewbits.crosscheck.Outcomes;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;

/** What {@code crosscheck} found, with all that a bug report needs. */
public final class CrosscheckReport {
    private static final int MOST_FAILURES_IN_FULL = 20;

    private record Run(Outcomes outcomes, String description) {}

    private final long seed;
    private final List<Run> runs = new ArrayList<>();
    private final Map<String, String> unavailable = new LinkedHashMap<>();

    public CrosscheckReport(long seed) {
        this.seed = seed;
    }

    public void add(Outcomes outcomes, String description) {
        runs.add(new Run(outcomes, description));
    }

    public void addUnavailable(String backend, String reason) {
        unavailable.put(backend, reason);
    }

    public int status() {
        if (total(Outcome.Status.FAILED) > 0) {
            return Status.FOUND;
        }
        return total(Outcome.Status.PASSED) > 0 ? Status.DONE : Status.UNAVAILABLE;
    }

    private int total(Outcome.Status status) {
        return runs.stream().mapToInt(run -> run.outcomes.with(status).size()).sum();
    }

    public Map<String, ?> json() {
        return Json.object(
                "passed", total(Outcome.Status.PASSED),
                "failed", total(Outcome.Status.FAILED),
                "unsupported", total(Outcome.Status.UNSUPPORTED),
                "seed", seed,
                "environment", environment(),
                "backends", runs.stream().map(this::json),
                "unavailable", unavailable);
    }

    private Map<String, ?> json(Run run) {
        Outcomes outcomes = run.outcomes;
        return Json.object(
                "name", outcomes.backend(),
                "description", run.description,
                "passed", outcomes.with(Outcome.Status.PASSED).size(),
                "failed", outcomes.failures().size(),
                "unsupported", outcomes.with(Outcome.Status.UNSUPPORTED).size(),
                "failures",
                        outcomes.failures().stream()
                                .map(each -> Json.object(
                                        "case", each.id(), "detail", each.detail(), "replay", replay(outcomes, each))),
                "refusals",
                        outcomes.with(Outcome.Status.UNSUPPORTED).stream()
                                .map(each -> Json.object("case", each.id(), "reason", each.detail())));
    }

    public void printText(Report report) {
        report.line(environment() + ", seed " + seed);
        runs.forEach(run -> printText(run, report));
        unavailable.forEach((name, reason) ->
                ("\n" + name + " was not checked: " + reason).lines().forEach(report::line));
        report.line("");
        report.line((status() == Status.UNAVAILABLE ? "Nothing was checked: " : "")
                + Numbers.grouped(total(Outcome.Status.PASSED)) + " passed, "
                + Numbers.grouped(total(Outcome.Status.FAILED)) + " failed, "
                + Numbers.grouped(total(Outcome.Status.UNSUPPORTED)) + " unsupported");
    }

    private void printText(Run run, Report report) {
        report.line("");
        report.line(run.description + " against scalar");
        Map<String, List<Outcome>> byOperation = run.outcomes.all().stream()
                .collect(Collectors.groupingBy(
                        each -> each.id().split(":", 2)[0], LinkedHashMap::new, Collectors.toList()));
        Table table = new Table("operation", ">passed", ">failed", ">unsupported");
        byOperation.forEach((operation, all) -> {
            Outcomes some = new Outcomes(operation, all);
            table.row(
                    operation,
                    some.with(Outcome.Status.PASSED).size(),
                    some.failures().size(),
                    some.with(Outcome.Status.UNSUPPORTED).size());
        });
        report.table(table);
        run.outcomes.with(Outcome.Status.UNSUPPORTED).stream()
                .collect(Collectors.groupingBy(Outcome::detail, LinkedHashMap::new, Collectors.counting()))
                .forEach(
                        (reason, count) -> report.line("Unsupported, " + Numbers.count(count, "case") + ": " + reason));
        List<Outcome> failures = run.outcomes.failures();
        for (Outcome failure : failures.subList(0, Math.min(failures.size(), MOST_FAILURES_IN_FULL))) {
            report.line("");
            report.line("FAILED " + failure.id());
            failure.detail().lines().forEach(line -> report.line("  " + line));
            report.line("  Replay: " + replay(run.outcomes, failure));
        }
        failures.stream()
                .skip(MOST_FAILURES_IN_FULL)
                .forEach(failure -> report.line("FAILED " + failure.id() + ": "
                        + failure.detail().lines().findFirst().orElse("")));
    }

    private String replay(Outcomes outcomes, Outcome failure) {
        return "./fewbits crosscheck --backend " + outcomes.backend() + " --seed " + seed + " --case " + failure.id();
    }

    private static String environment() {
        String version = CrosscheckReport.class.getPackage().getImplementationVersion();
        return "fewbits " + Objects.requireNonNullElse(version, "unpackaged") + ", Java " + Runtime.version() + ", "
                + System.getProperty("os.name") + " " + System.getProperty("os.arch");
    }
}
