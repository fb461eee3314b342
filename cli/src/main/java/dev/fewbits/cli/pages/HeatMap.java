package dev.fewbits.cli.pages;

import dev.fewbits.cli.terminal.Numbers;
import dev.fewbits.models.analysis.Analysis;
import dev.fewbits.sqnr.ErrorStats;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Tensors by schemes. Each cell has two shades, between which the style sheet switches. */
public final class HeatMap {
    /** The figures at which the shades 1 to 6 begin. */
    private static final double[] SHORTFALL_DB = {0.5, 1, 2, 4, 6, 10};

    private static final double[] SQNR_DB = {42, 36, 30, 24, 18, 12};

    private static final int NAME_WIDTH = 240;
    private static final int NAME_LETTERS = 35;
    private static final int HEADING_LETTERS = 20;
    private static final int CELL_WIDTH = 46;
    private static final int CELL_HEIGHT = 19;

    /** Room for the last heading, which leans to the right. */
    private static final int MARGIN = 50;

    /** A part of a name that has no digit and is not the last, with its dots. */
    private static final Pattern WORD = Pattern.compile("(?:^|\\.|(?<=…))[^.…\\d]+\\.");

    private HeatMap() {}

    static Map<String, ?> values(Analysis analysis, List<Analysis.Row> rows) {
        List<String> names = analysis.names();
        return Map.of(
                "scales",
                        List.of(
                                scale("by-shortfall", "dB short of Gaussian", SHORTFALL_DB, "≥"),
                                scale("by-sqnr", "SQNR, dB", SQNR_DB, "<")),
                "width", left(names.size()) + MARGIN,
                "height", rows.size() * CELL_HEIGHT,
                "headings",
                        analysis.schemeNumbers()
                                .mapToObj(scheme -> Map.of(
                                        "x",
                                        left(scheme) + 16,
                                        "name",
                                        names.get(scheme),
                                        "short",
                                        heading(names.get(scheme))))
                                .toList(),
                "rows",
                        IntStream.range(0, rows.size())
                                .mapToObj(place -> row(rows.get(place), place, names))
                                .toList());
    }

    private static Map<String, ?> scale(String id, String title, double[] steps, String sign) {
        return Map.of(
                "id",
                id,
                "title",
                title,
                "steps",
                Arrays.stream(steps)
                        .mapToObj(step -> sign + Numbers.exact(step))
                        .toList());
    }

    private static String heading(String scheme) {
        return scheme.length() <= HEADING_LETTERS ? scheme : scheme.substring(0, HEADING_LETTERS - 1) + "…";
    }

    private static Map<String, ?> row(Analysis.Row row, int place, List<String> schemes) {
        return Map.of(
                "y",
                place * CELL_HEIGHT,
                "name",
                row.name(),
                "short",
                shortened(row.name()),
                "cells",
                IntStream.range(0, schemes.size())
                        .mapToObj(scheme -> cell(row, scheme, schemes.get(scheme)))
                        .toList());
    }

    private static Map<String, ?> cell(Analysis.Row row, int scheme, String name) {
        ErrorStats errors = row.measurements().get(scheme).errors();
        double db = errors.sqnrDb();
        double shortfall = row.shortfallDb(scheme);
        long shortShade = IntStream.range(0, SHORTFALL_DB.length)
                .filter(step -> Double.isNaN(db) || shortfall >= SHORTFALL_DB[step])
                .count();
        long lowShade = IntStream.range(0, SQNR_DB.length)
                .filter(step -> !(db >= SQNR_DB[step]))
                .count();
        String tip = name + ": " + Numbers.fixed(db) + " dB"
                + row.gaussianDb(scheme)
                        .map(gaussian -> ", Gaussian " + Numbers.fixed(gaussian))
                        .orElse("")
                + ", clipped " + Numbers.percent(errors.clippedShare())
                + ", flushed " + Numbers.percent(errors.flushedShare());
        return Map.of(
                "style",
                "short" + shortShade + " low" + lowShade,
                "tip",
                tip,
                "x",
                left(scheme),
                "text",
                Numbers.fixed(db));
    }

    private static int left(int scheme) {
        return NAME_WIDTH + scheme * CELL_WIDTH;
    }

    /** Loses words from the front, but keeps the numbers, which tell the layers apart. */
    public static String shortened(String name) {
        String text = name;
        Matcher word = WORD.matcher(name);
        while (text.codePointCount(0, text.length()) > NAME_LETTERS
                && word.reset(text).find()) {
            text = word.replaceFirst("…").replace("……", "…");
        }
        return ending(text, NAME_LETTERS);
    }

    private static String ending(String name, int letters) {
        return name.codePointCount(0, name.length()) <= letters
                ? name
                : "…" + name.substring(name.offsetByCodePoints(name.length(), 1 - letters));
    }
}
