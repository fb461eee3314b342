package dev.fewbits.cli;

import dev.fewbits.explain.Diagnosis;
import dev.fewbits.explain.ErrorMap;
import dev.fewbits.explain.ErrorMap.Tile;
import java.util.List;
import java.util.stream.IntStream;

/** A diagnosis as one page that needs no network and no script, with a heat map of the error by tile. */
final class ExplainPage {
    private static final String STYLE = """
            body { max-width: 980px; margin: 0 auto; padding: 12px 24px 40px; color: #1d2430; background: #fff;
              font: 14px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; }
            h1 { margin: 8px 0 0; font-size: 22px; }
            h2 { margin: 18px 0 4px; font-size: 16px; }
            p { margin: 2px 0; }
            .faint, dt { color: #566070; }
            .cause { margin: 12px 0; padding: 6px 12px; border-left: 3px solid #d9481f; background: #fdf6f2; }
            .cause h2 { margin: 0; font-family: ui-monospace, monospace; }
            dl { display: grid; grid-template-columns: max-content 1fr; gap: 1px 14px; margin: 4px 0; }
            dd { margin: 0; }
            svg { display: block; width: 100%; max-width: 940px; font-size: 11px; fill: #566070; }
            rect { stroke: #fff; stroke-width: 0.5; }
            rect:hover { stroke: #000; stroke-width: 1.5; }
            .legend { display: flex; flex-wrap: wrap; gap: 2px 14px; margin: 6px 0; font-size: 12px; }
            .legend i { display: inline-block; width: 12px; height: 12px; margin-right: 4px; vertical-align: -1px; }
            """;

    /** The SQNRs in dB below which the second to the last but one colour of a bad tile begin. */
    private static final int[] STEPS_DB = {60, 40, 20, 10, 0};

    private static final String RIGHT = "#dfe7ee";
    private static final String[] COLOURS = {"#fde293", "#fdbf62", "#f78b3d", "#d9481f", "#96161f", "#54090f"};
    private static final String INFINITE = "#6a3fb5";
    private static final double WIDTH = 860;
    private static final double MOST_HEIGHT = 480;
    private static final double LEAST_SIDE = 6;
    private static final int LEFT = 64;
    private static final int TOP = 18;

    private final Markup page = new Markup();

    private ExplainPage() {}

    static String of(String output, Diagnosis diagnosis) {
        return new ExplainPage().draw(output, diagnosis) + "\n";
    }

    private Markup draw(String output, Diagnosis diagnosis) {
        page.verbatim("<!DOCTYPE html>\n").open("html", "lang", "en");
        page.open("head").lone("meta", "charset", "utf-8");
        String policy = "default-src 'none'; style-src 'unsafe-inline'";
        page.lone("meta", "http-equiv", "Content-Security-Policy", "content", policy);
        page.lone("meta", "name", "viewport", "content", "width=device-width, initial-scale=1");
        page.lone("meta", "name", "generator", "content", "fewbits explain");
        page.element("title", diagnosis.verdict() + ": " + output);
        page.open("style").verbatim(STYLE).close().close().open("body");
        page.element("h1", diagnosis.verdict() + ": " + diagnosis.summary());
        page.element("p", output + ", judged by fewbits explain", "class", "faint");
        diagnosis.match().ifPresent(match -> page.element("p", "Accumulator: " + match));
        diagnosis.separatingInput().ifPresent(input -> page.element("p", "To decide: " + input));
        diagnosis.causes().forEach(this::cause);
        diagnosis.notes().forEach(note -> page.element("p", "Note: " + note));
        page.element("h2", "Error by tile");
        diagnosis.errors().toString().lines().forEach(line -> page.element("p", line));
        legend();
        map(diagnosis.errors());
        return page.close().close();
    }

    private void cause(Diagnosis.Cause cause) {
        page.open("section", "class", "cause").element("h2", cause.fault().id()).open("dl");
        term("Form", cause.detail());
        if (!cause.together().isEmpty()) {
            term(
                    "Together with",
                    String.join(
                            " or ",
                            cause.together().stream().map(Object::toString).toList()));
        }
        term("Evidence", cause.evidence());
        term("Cure", cause.fault().cure());
        term("To tell it apart", cause.fault().separatingInput());
        page.close().close();
    }

    private void term(String name, String text) {
        page.element("dt", name).element("dd", text);
    }

    private void legend() {
        page.open("div", "class", "legend");
        key(RIGHT, "no bad element");
        key(COLOURS[0], "SQNR ≥ " + STEPS_DB[0] + " dB");
        for (int step = 0; step < STEPS_DB.length; step++) {
            key(COLOURS[step + 1], "< " + STEPS_DB[step]);
        }
        key(INFINITE, "infinite error");
        page.close();
    }

    private void key(String colour, String meaning) {
        page.open("span")
                .shape("i", "style", "background:" + colour)
                .text(meaning)
                .close();
    }

    private void map(ErrorMap errors) {
        List<List<Tile>> tiles = errors.tiles();
        Tile first = tiles.getFirst().getFirst();
        int across = tiles.getFirst().size();
        double perElement = Math.min(WIDTH / across / first.columns(), MOST_HEIGHT / tiles.size() / first.rows());
        double width = Math.max(perElement * first.columns(), Math.min(LEAST_SIDE, WIDTH / across));
        double height = Math.max(perElement * first.rows(), tiles.size() == 1 ? 4 * LEAST_SIDE : LEAST_SIDE);
        String box =
                "0 0 " + Markup.position(LEFT + WIDTH + 16) + " " + Markup.position(TOP + height * tiles.size() + 4);
        page.open("svg", "viewBox", box, "role", "img", "aria-label", "Bad elements are in " + errors.tilePattern());
        for (int i = 0; i < tiles.size(); i++) {
            double y = TOP + i * height;
            if (i % everyNth(height, 28) == 0) {
                String row = "row " + tiles.get(i).getFirst().row();
                page.element("text", row, "x", LEFT - 5, "y", y + 9, "text-anchor", "end");
            }
            for (int j = 0; j < across; j++) {
                Tile tile = tiles.get(i).get(j);
                double x = LEFT + j * width;
                if (i == 0 && j % everyNth(width, 56) == 0) {
                    page.element("text", (j == 0 ? "column " : "") + tile.column(), "x", x, "y", TOP - 5);
                }
                page.shapeWithTip(
                        "rect", tip(tile), "x", x, "y", y, "width", width, "height", height, "fill", colour(tile));
            }
        }
        page.close();
    }

    /** The power of two of tiles that leaves room for a label. */
    private static int everyNth(double side, double room) {
        return Integer.highestOneBit(2 * (int) Math.ceil(room / side) - 1);
    }

    private static double decibels(Tile tile) {
        return -20 * Math.log10(tile.relativeError());
    }

    private static String tip(Tile tile) {
        return "rows " + tile.row() + "-" + (tile.row() + tile.rows() - 1) + ", columns " + tile.column() + "-"
                + (tile.column() + tile.columns() - 1) + ": " + Numbers.grouped(tile.bad()) + " bad, SQNR "
                + Numbers.fixed(decibels(tile) + 0.0) + " dB";
    }

    private static String colour(Tile tile) {
        if (tile.bad() == 0) {
            return RIGHT;
        }
        return Double.isFinite(tile.relativeError())
                ? COLOURS[
                        (int) IntStream.of(STEPS_DB)
                                .filter(step -> decibels(tile) < step)
                                .count()]
                : INFINITE;
    }
}
