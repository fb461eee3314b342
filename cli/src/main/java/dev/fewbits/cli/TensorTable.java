package dev.fewbits.cli;

import dev.fewbits.models.analysis.Analysis;
import dev.fewbits.models.analysis.Budget;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntFunction;

/** The page's table of all tensors, which its script sorts and filters. */
final class TensorTable {
    /** @param cell the text in a row, by the row's number */
    private record Column(String heading, String kind, IntFunction<String> cell) {}

    private final List<Analysis.Row> rows;
    private final List<Column> columns = new ArrayList<>();

    private TensorTable(List<Analysis.Row> rows) {
        this.rows = rows;
    }

    static void draw(Markup page, Analysis analysis, Optional<Budget> budget) {
        TensorTable table = new TensorTable(analysis.rows());
        table.add("tensor", "name", Analysis.Row::name);
        table.add("shape", "word", row -> Arrays.toString(row.entry().shape()));
        table.add(
                "fit",
                "word",
                row -> row.prediction()
                        .map(expected -> expected.fit().toString())
                        .orElse(""));
        budget.ifPresent(plan -> table.columns.add(new Column(
                "plan", "word", row -> plan.choice(analysis.rows().get(row)).orElse(""))));
        int leading = table.columns.size();
        boolean hasLayers = !analysis.layers().isEmpty();
        analysis.schemeNumbers().forEach(scheme -> {
            table.add("SQNR", "first", row -> Numbers.fixed(row.sqnrDb(scheme)));
            table.add(
                    "pred.",
                    "faint",
                    row -> row.predictedDb(scheme).map(Numbers::fixed).orElse(""));
            if (hasLayers) {
                table.add(
                        "output",
                        "output",
                        row -> row.output(scheme)
                                .map(output -> Numbers.fixed(output.both().sqnrDb()))
                                .orElse(""));
            }
        });

        page.open("table", "id", "tensors").open("thead").open("tr").element("td", "", "colspan", leading);
        analysis.names().forEach(name -> page.element("th", name, "class", "group", "colspan", hasLayers ? 3 : 2));
        page.close();
        table.drawColumns(page);
        page.close();
    }

    private void add(String heading, String kind, Function<Analysis.Row, String> cell) {
        columns.add(new Column(heading, kind, row -> cell.apply(rows.get(row))));
    }

    private void drawColumns(Markup page) {
        page.open("tr");
        columns.forEach(column -> page.open("th", "class", column.kind)
                .element("button", column.heading)
                .close());
        page.close().close().open("tbody");
        for (int row = 0; row < rows.size(); row++) {
            page.open("tr");
            for (Column column : columns) {
                page.element("td", column.cell.apply(row), "class", column.kind);
            }
            page.close().verbatim("\n");
        }
        page.close();
    }
}
