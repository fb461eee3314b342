package dev.fewbits.cli.pages;

import dev.fewbits.cli.terminal.Json;
import dev.fewbits.cli.terminal.Numbers;
import dev.fewbits.explain.Diagnosis;
import dev.fewbits.explain.ErrorMap;
import dev.fewbits.explain.ErrorMap.Tile;
import java.io.IOException;
import java.io.Writer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A diagnosis as one page that needs no network and no script, with a heat map of the error by tile. */
public final class ExplainPage {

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

    private ExplainPage() {}

    public static void write(String output, Diagnosis diagnosis, Writer out) throws IOException {
        Templates.fill(
                "explain.html",
                Json.object(
                        "command", "explain",
                        "title", diagnosis.verdict() + ": " + output,
                        "verdict", diagnosis.verdict().toString(),
                        "summary", diagnosis.summary(),
                        "output", output,
                        "match", diagnosis.match().map(Object::toString).orElse(""),
                        "toDecide", diagnosis.separatingInput().orElse(""),
                        "causes",
                                diagnosis.causes().stream()
                                        .map(ExplainPage::cause)
                                        .toList(),
                        "notes", diagnosis.notes(),
                        "errors", diagnosis.errors().toString().lines().toList(),
                        "legend", legend(),
                        "map", map(diagnosis.errors())),
                out);
    }

    private static Map<String, ?> cause(Diagnosis.Cause cause) {
        return Map.of(
                "id",
                cause.fault().id(),
                "detail",
                cause.detail(),
                "together",
                cause.together().stream().map(Object::toString).collect(Collectors.joining(" or ")),
                "evidence",
                cause.evidence(),
                "cure",
                cause.fault().cure(),
                "separatingInput",
                cause.fault().separatingInput());
    }

    private record Key(String colour, String meaning) {}

    private static List<Key> legend() {
        List<Key> keys = new ArrayList<>(
                List.of(new Key(RIGHT, "no bad element"), new Key(COLOURS[0], "SQNR ≥ " + STEPS_DB[0] + " dB")));
        for (int step = 0; step < STEPS_DB.length; step++) {
            keys.add(new Key(COLOURS[step + 1], "< " + STEPS_DB[step]));
        }
        keys.add(new Key(INFINITE, "infinite error"));
        return keys;
    }

    private static Map<String, ?> map(ErrorMap errors) {
        List<List<Tile>> tiles = errors.tiles();
        Tile first = tiles.getFirst().getFirst();
        int across = tiles.getFirst().size();
        double perElement = Math.min(WIDTH / across / first.columns(), MOST_HEIGHT / tiles.size() / first.rows());
        double width = Math.max(perElement * first.columns(), Math.min(LEAST_SIDE, WIDTH / across));
        double height = Math.max(perElement * first.rows(), tiles.size() == 1 ? 4 * LEAST_SIDE : LEAST_SIDE);
        List<Map<String, ?>> labels = new ArrayList<>();
        List<Map<String, ?>> shapes = new ArrayList<>();
        for (int i = 0; i < tiles.size(); i++) {
            double y = TOP + i * height;
            if (i % everyNth(height, 28) == 0) {
                String row = "row " + tiles.get(i).getFirst().row();
                labels.add(Map.of("text", row, "x", LEFT - 5, "y", y + 9, "style", "end"));
            }
            for (int j = 0; j < across; j++) {
                Tile tile = tiles.get(i).get(j);
                double x = LEFT + j * width;
                if (i == 0 && j % everyNth(width, 56) == 0) {
                    labels.add(Map.of(
                            "text", (j == 0 ? "column " : "") + tile.column(), "x", x, "y", TOP - 5, "style", ""));
                }
                shapes.add(Map.of("tip", tip(tile), "x", x, "y", y, "colour", colour(tile)));
            }
        }
        return Map.of(
                "width",
                LEFT + WIDTH + 16,
                "height",
                TOP + height * tiles.size() + 4,
                "pattern",
                errors.tilePattern(),
                "tileWidth",
                width,
                "tileHeight",
                height,
                "labels",
                labels,
                "tiles",
                shapes);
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
