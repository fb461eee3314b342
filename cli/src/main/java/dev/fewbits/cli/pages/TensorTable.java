package dev.fewbits.cli.pages;

import dev.fewbits.cli.terminal.Numbers;
import dev.fewbits.models.analysis.Analysis;
import dev.fewbits.models.analysis.Budget;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** The page's table of all tensors, which its script sorts and filters. */
final class TensorTable {
    private record Column(String heading, String kind, Function<Analysis.Row, String> cell) {}

    private TensorTable() {}

    static Map<String, ?> values(
            Analysis analysis, List<Analysis.Row> rows, Map<String, Double> shares, Optional<Budget> budget) {
        List<Column> columns = new ArrayList<>(List.of(
                new Column("tensor", "name", Analysis.Row::name),
                new Column("shape", "word", row -> Arrays.toString(row.entry().shape())),
                new Column(
                        "harm, %",
                        "",
                        row -> Optional.ofNullable(shares.get(row.name()))
                                .map(share -> Numbers.fixed(100 * share))
                                .orElse("")),
                new Column(
                        "fit",
                        "word",
                        row -> row.prediction()
                                .map(expected -> expected.fit().toString())
                                .orElse(""))));
        budget.ifPresent(plan ->
                columns.add(new Column("plan", "word", row -> plan.choice(row).orElse(""))));
        int leading = columns.size();
        boolean hasLayers = !analysis.layers().isEmpty();
        analysis.schemeNumbers().forEach(scheme -> {
            columns.add(new Column("SQNR", "first", row -> Numbers.fixed(row.sqnrDb(scheme))));
            columns.add(new Column(
                    "pred.",
                    "faint",
                    row -> row.predictedDb(scheme).map(Numbers::fixed).orElse("")));
            if (hasLayers) {
                columns.add(new Column(
                        "output",
                        "output",
                        row -> row.output(scheme)
                                .map(output -> Numbers.fixed(output.both().sqnrDb()))
                                .orElse("")));
            }
        });
        return Map.of(
                "leading",
                leading,
                "span",
                hasLayers ? 3 : 2,
                "schemes",
                analysis.names(),
                "columns",
                columns,
                "rows",
                rows.stream()
                        .map(row -> Map.of(
                                "cells",
                                columns.stream()
                                        .map(column -> Map.of("kind", column.kind, "text", column.cell.apply(row)))
                                        .toList()))
                        .toList());
    }
}
