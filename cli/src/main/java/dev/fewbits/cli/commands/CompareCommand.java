package dev.fewbits.cli.commands;

import dev.fewbits.backend.Backend;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.cli.options.BackendOptions;
import dev.fewbits.cli.terminal.Json;
import dev.fewbits.cli.terminal.Numbers;
import dev.fewbits.cli.terminal.ProgressBar;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.cli.terminal.Status;
import dev.fewbits.cli.terminal.Table;
import dev.fewbits.models.Skipped;
import dev.fewbits.models.analysis.Comparison;
import dev.fewbits.sqnr.ErrorStats;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "compare",
        sortOptions = false,
        description =
                "Measure the error between two tensors, or between two checkpoints tensor by tensor. The status is 1 if they differ.")
final class CompareCommand implements Subcommand {
    @Parameters(index = "0", paramLabel = "REFERENCE", description = "A source, or FILE#NAME.")
    private String reference = "";

    @Parameters(index = "1", paramLabel = "TEST", description = "Likewise. Either side may be quantized.")
    private String test = "";

    @Option(
            names = "--min-sqnr",
            paramLabel = "DB",
            description = "Give status 0 as long as every tensor reaches this SQNR.")
    private double minSqnr = Double.POSITIVE_INFINITY;

    @Mixin
    BackendOptions backends;

    @Mixin
    Report report;

    @Override
    public int run() {
        Comparison comparison;
        try (Backend backend = backends.open();
                Checkpoint expected = report.open(reference);
                Checkpoint actual = report.open(test);
                ProgressBar progress = report.progress()) {
            comparison = Comparison.of(expected, actual, backend, progress);
        }
        report.print(() -> json(comparison), () -> printText(comparison));
        return comparison.reaches(minSqnr) ? Status.DONE : Status.FOUND;
    }

    private static Map<String, ?> json(Comparison comparison) {
        Map<String, @Nullable Object> object = figures(comparison.overall());
        object.put("results", comparison.rows().stream().map(row -> {
            Map<String, @Nullable Object> result =
                    Json.object("tensor", row.reference().name());
            result.putAll(figures(row.errors()));
            return result;
        }));
        object.put("only_in_reference", comparison.onlyInReference());
        object.put("only_in_test", comparison.onlyInTest());
        return object;
    }

    private static Map<String, @Nullable Object> figures(ErrorStats errors) {
        return Json.object(
                "sqnr_db", errors.sqnrDb(),
                "max_abs_error", errors.maxAbsError(),
                "mismatches", errors.mismatches(),
                "non_finite_mismatches", errors.nonFiniteMismatches(),
                "max_error_index", errors.maxErrorIndex(),
                "bias", errors.bias(),
                "elements", errors.count());
    }

    private void printText(Comparison comparison) {
        ErrorStats all = comparison.overall();
        List<Comparison.Row> differing = comparison.rows().stream()
                .filter(row -> row.errors().mismatches() > 0)
                .toList();
        if (!differing.isEmpty()) {
            Table table = new Table("tensor", ">SQNR dB", ">max error", ">at index", ">bias", ">mismatches");
            differing.forEach(row -> table.row(
                    row.reference().name(),
                    Numbers.fixed(row.errors().sqnrDb()),
                    Numbers.brief(row.errors().maxAbsError()),
                    row.errors().maxErrorIndex() < 0 ? "-" : row.errors().maxErrorIndex(),
                    Numbers.brief(row.errors().bias()),
                    Numbers.grouped(row.errors().mismatches())));
            report.table(table);
            report.line("");
        }
        report.line(
                differing.isEmpty()
                        ? "Equal in value: " + Numbers.count(all.count(), "element") + " in "
                                + Numbers.count(comparison.rows().size(), "tensor")
                        : Numbers.grouped(all.mismatches()) + " of " + Numbers.count(all.count(), "element")
                                + " differ, in " + Numbers.grouped(differing.size()) + " of "
                                + Numbers.count(comparison.rows().size(), "tensor") + ". SQNR: "
                                + Numbers.fixed(all.sqnrDb()) + " dB");
        if (all.nonFiniteMismatches() > 0) {
            report.line("A NaN or an infinity is unmatched in " + Numbers.count(all.nonFiniteMismatches(), "element")
                    + ", so the SQNR is undefined");
        }
        List<Skipped> unpaired = new ArrayList<>();
        comparison.onlyInReference().forEach(name -> unpaired.add(new Skipped(name, "only in " + reference)));
        comparison.onlyInTest().forEach(name -> unpaired.add(new Skipped(name, "only in " + test)));
        Skipped.summarize(unpaired).forEach(line -> report.line("Not compared: " + line));
    }
}
