package dev.fewbits.cli;

import dev.fewbits.models.analysis.Analysis;
import dev.fewbits.sqnr.ErrorStats;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Tensors by schemes. Each cell has two shades, between which the style sheet switches. */
final class HeatMap {
    /** The figures at which the shades 1 to 6 begin. */
    private static final double[] SHORTFALL_DB = {0.5, 1, 2, 4, 6, 10};

    private static final double[] SQNR_DB = {42, 36, 30, 24, 18, 12};

    private static final int NAME_WIDTH = 240;
    private static final int NAME_LETTERS = 35;
    private static final int HEADING_LETTERS = 24;
    private static final int CELL_WIDTH = 46;
    private static final int CELL_HEIGHT = 19;
    private static final int HEADING_HEIGHT = 66;

    /** Room for the last heading, which leans to the right. */
    private static final int MARGIN = 50;

    /** A part of a name that has no digit and is not the last, with its dots. */
    private static final Pattern WORD = Pattern.compile("(?:^|\\.|(?<=…))[^.…\\d]+\\.");

    private HeatMap() {}

    static void draw(Markup page, Analysis analysis, List<Analysis.Row> rows) {
        legend(page, "by-shortfall", "dB short of Gaussian", SHORTFALL_DB, "≥", true);
        legend(page, "by-sqnr", "SQNR, dB", SQNR_DB, "<", false);
        int width = left(analysis.schemes().size()) + MARGIN;
        page.open("div", "class", "scroll heat", "tabindex", 0);
        page.open("svg", "class", "headings", "width", width, "height", HEADING_HEIGHT);
        analysis.schemeNumbers().forEach(scheme -> {
            String name = analysis.names().get(scheme);
            String place = "translate(" + (left(scheme) + 16) + " " + (HEADING_HEIGHT - 4) + ") rotate(-32)";
            page.open("text", "transform", place).text(ending(name, HEADING_LETTERS));
            page.element("title", name).close();
        });
        page.close().open("svg", "id", "cells", "width", width, "height", rows.size() * CELL_HEIGHT);
        for (int place = 0; place < rows.size(); place++) {
            Analysis.Row row = rows.get(place);
            page.open("g", "transform", "translate(0 " + place * CELL_HEIGHT + ")");
            page.open("text", "class", "name end", "x", NAME_WIDTH - 6, "y", 13);
            page.text(shortened(row.name())).element("title", row.name()).close();
            analysis.schemeNumbers()
                    .forEach(scheme -> cell(page, row, scheme, analysis.names().get(scheme)));
            page.close();
        }
        page.close().close();
    }

    private static void legend(Markup page, String id, String title, double[] steps, String sign, boolean chosen) {
        page.open("label", "class", "shades");
        page.lone("input", "type", "radio", "name", "shades", "id", id, chosen ? "checked" : "data-other", "");
        page.element("b", title);
        for (int step = 0; step < steps.length; step++) {
            page.element("span", sign + Numbers.exact(steps[step]), "class", "shade" + (step + 1));
        }
        page.close();
    }

    private static void cell(Markup page, Analysis.Row row, int scheme, String name) {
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
        page.open("g", "class", "short" + shortShade + " low" + lowShade).element("title", tip);
        page.shape("rect", "x", left(scheme), "width", CELL_WIDTH - 1, "height", CELL_HEIGHT - 1);
        page.element("text", Numbers.fixed(db), "x", left(scheme) + CELL_WIDTH / 2, "y", 13);
        page.close();
    }

    private static int left(int scheme) {
        return NAME_WIDTH + scheme * CELL_WIDTH;
    }

    /** Loses words from the front, but keeps the numbers, which tell the layers apart. */
    static String shortened(String name) {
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
