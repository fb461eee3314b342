package dev.fewbits.cli.terminal;

import dev.fewbits.explain.Diagnosis;
import dev.fewbits.explain.Diagnosis.Match;
import dev.fewbits.explain.ErrorMap;
import dev.fewbits.explain.ErrorMap.Tile;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A diagnosis as JSON, and as text with a map of the error. */
public final class ExplainReport {
    private ExplainReport() {}

    public static Map<String, @Nullable Object> json(Diagnosis diagnosis) {
        ErrorMap errors = diagnosis.errors();
        return Json.object(
                "verdict", diagnosis.verdict(),
                "summary", diagnosis.summary(),
                "causes",
                        diagnosis.causes().stream()
                                .map(cause -> Json.object(
                                        "id", cause.fault().id(),
                                        "detail", cause.detail(),
                                        "evidence", cause.evidence(),
                                        "together_with", cause.together(),
                                        "cure", cause.fault().cure(),
                                        "separating_input", cause.fault().separatingInput())),
                "separating_input", diagnosis.separatingInput(),
                "arithmetic", diagnosis.arithmetic(),
                "accumulator",
                        diagnosis.match().map(match -> match.accumulators().getFirst()),
                "accumulators", diagnosis.match().map(Match::accumulators).orElse(List.of()),
                "accumulator_elements", diagnosis.match().map(Match::elements),
                "bit_exact", diagnosis.match().map(Match::bitExact),
                "elements", errors.elements(),
                "bad", errors.bad(),
                "non_finite", errors.nonFinite(),
                "first_bad",
                        errors.firstBad()
                                .map(first -> Json.object(
                                        "index",
                                        first.index(),
                                        "expected",
                                        first.expected(),
                                        "actual",
                                        first.actual())),
                "gain", errors.gain(),
                "bias", errors.bias(),
                "sqnr_db", errors.sqnrDb(),
                "max_abs_error", errors.maxAbsError(),
                "pattern",
                        Json.object(
                                "rows", errors.rowPattern(),
                                "columns", errors.columnPattern(),
                                "tiles", errors.tilePattern(),
                                "map", errors.tiles().stream().map(ExplainReport::symbols)),
                "notes", diagnosis.notes());
    }

    public static void print(Diagnosis diagnosis, Report report) {
        diagnosis.toString().lines().forEach(report::line);
        if (diagnosis.errors().bad() > 0) {
            report.line("");
            printMap(diagnosis.errors().tiles(), report);
        }
    }

    private static void printMap(List<List<Tile>> tiles, Report report) {
        Tile first = tiles.getFirst().getFirst();
        report.line("A character is " + first.rows() + "x" + first.columns()
                + " elements: . none bad, 1-9 tenths bad, # all bad, ! infinite error");
        Table table = new Table(">row", "");
        for (int from = 0, to; from < tiles.size(); from = to) {
            String line = symbols(tiles.get(from));
            to = from + 1;
            while (to < tiles.size() && symbols(tiles.get(to)).equals(line)) {
                to++;
            }
            int top = tiles.get(from).getFirst().row();
            Tile last = tiles.get(to - 1).getFirst();
            int bottom = last.row() + last.rows() - 1;
            table.row(top == bottom ? Integer.toString(top) : top + "-" + bottom, line);
        }
        report.table(table);
    }

    private static String symbols(List<Tile> row) {
        return row.stream().map(ExplainReport::symbol).collect(Collectors.joining());
    }

    private static String symbol(Tile tile) {
        long size = (long) tile.rows() * tile.columns();
        if (tile.bad() == 0) {
            return ".";
        }
        if (!Double.isFinite(tile.relativeError())) {
            return "!";
        }
        return tile.bad() == size ? "#" : Long.toString(Math.max(10 * tile.bad() / size, 1));
    }
}
