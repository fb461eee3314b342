package dev.fewbits.cli.commands;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.UnavailableException;
import dev.fewbits.cli.options.BackendOptions;
import dev.fewbits.cli.terminal.CrosscheckReport;
import dev.fewbits.cli.terminal.Json;
import dev.fewbits.cli.terminal.ProgressBar;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.cli.terminal.Status;
import dev.fewbits.crosscheck.Case;
import dev.fewbits.crosscheck.Cases;
import dev.fewbits.crosscheck.Crosscheck;
import dev.fewbits.crosscheck.Outcome;
import dev.fewbits.crosscheck.Outcomes;
import dev.fewbits.gemm.Accumulator;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "crosscheck",
        sortOptions = false,
        description = "Hold a backend against the scalar definition, bit for bit; without --backend, every one that "
                + "runs here. The status is 1 if a case fails, and 3 if nothing could be checked.")
final class CrosscheckCommand implements Subcommand {
    @Option(
            names = "--case",
            paramLabel = "ID",
            description = "Run only these cases; * stands for any text, as in 'gemm:*cdna3*'. May be repeated.")
    private List<String> patterns = new ArrayList<>();

    @Option(
            names = "--accumulate",
            paramLabel = "ACC",
            description = "Run only products under this matrix model, and hold a GPU's matrix unit to its bits.")
    private @Nullable String model;

    @Option(names = "--seed", paramLabel = "N", description = "The seed of the cases' data (default: 0).")
    private long seed;

    @Option(names = "--list", description = "Print the cases' ids and run nothing.")
    private boolean list;

    @Mixin
    BackendOptions backends;

    @Mixin
    Report report;

    @Override
    public int run() {
        List<Case> all = model == null ? Cases.all(seed) : Cases.under(seed, Accumulator.parse(model));
        List<Case> cases = patterns.isEmpty() ? all : Cases.matching(all, patterns);
        if (list) {
            report.print(() -> Json.object("cases", cases), () -> cases.forEach(each -> report.line(each.id())));
            return Status.DONE;
        }
        CrosscheckReport results = new CrosscheckReport(seed);
        if (report.command.commandLine().getParseResult().hasMatchedOption("--backend")) {
            check(backends.open(), cases, results);
        } else {
            Backends.names().stream().filter(name -> !name.equals("scalar")).forEach(name -> {
                try {
                    check(backends.open(name), cases, results);
                } catch (UnavailableException e) {
                    results.addUnavailable(name, String.valueOf(e.getMessage()));
                }
            });
        }
        report.print(results::json, () -> results.printText(report));
        return results.status();
    }

    private void check(Backend backend, List<Case> cases, CrosscheckReport results) {
        try (backend;
                ProgressBar progress = report.progress()) {
            List<Outcome> outcomes = new ArrayList<>();
            for (Case each : cases) {
                progress.at(each.id(), outcomes.size(), cases.size());
                outcomes.add(Crosscheck.run(backend, each));
            }
            results.add(new Outcomes(backend.name(), outcomes), backend.toString());
        }
    }
}
