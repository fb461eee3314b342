package dev.fewbits.cli;

import dev.fewbits.models.analysis.Analysis;
import dev.fewbits.models.analysis.Budget;
import dev.fewbits.sqnr.Measurement;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** SQNR against bits per weight, with a line through the schemes that no other beats in both. */
final class FrontierChart {
    private static final double LETTER_WIDTH = 6.6;
    private static final double LINE_HEIGHT = 13;
    private static final double LABEL_GAP = 10;
    private static final int RADIUS = 5;

    private record Point(String name, String colour, double bits, double sqnrDb) {
        Point(String name, String colour, Measurement all) {
            this(name, colour, all.bitsPerWeight(), all.errors().sqnrDb());
        }

        /** Averages that are equal but for their rounding count as equal. */
        boolean beats(Point other) {
            double moreBits = bits - other.bits;
            return (moreBits < 1e-9 && sqnrDb > other.sqnrDb) || (moreBits < -1e-9 && sqnrDb == other.sqnrDb);
        }

        String describe() {
            return name + ": " + Numbers.fixed(sqnrDb) + " dB at " + Numbers.fixed(bits) + " bits";
        }
    }

    private record Label(double left, double right, double y) {
        boolean overlaps(Label other) {
            return left < other.right && other.left < right && Math.abs(y - other.y) < LINE_HEIGHT;
        }
    }

    private final List<Point> points;
    private final List<Point> frontier;
    private final Plot plot;
    private final List<Label> labels = new ArrayList<>();

    FrontierChart(Analysis analysis, Optional<Budget> budget) {
        List<Point> schemes = analysis.schemeNumbers()
                .mapToObj(s -> new Point(analysis.names().get(s), Plot.colour(s), analysis.overall(s)))
                .toList();
        frontier = schemes.stream()
                .filter(point -> !Double.isNaN(point.sqnrDb) && schemes.stream().noneMatch(other -> other.beats(point)))
                .sorted(Comparator.comparingDouble(Point::bits))
                .toList();
        points = Stream.concat(schemes.stream(), budget.stream().map(plan -> new Point("plan", "plan", plan.overall())))
                .sorted(Comparator.comparingDouble(point -> -point.sqnrDb))
                .toList();
        plot = new Plot(
                600,
                270,
                Plot.Axis.around("bits per weight, with scales", points.stream().mapToDouble(Point::bits)),
                Plot.Axis.around("SQNR, dB", points.stream().mapToDouble(Point::sqnrDb)));
    }

    void draw(Markup page) {
        plot.open(page, "SQNR against bits per weight");
        // In steps, since a scheme is the best on offer until the next one can be afforded.
        StringBuilder steps = new StringBuilder();
        for (Point point : frontier) {
            if (Double.isFinite(point.sqnrDb)) {
                boolean first = steps.isEmpty();
                steps.append(first ? "M" : "H").append(Markup.position(plot.x(point.bits)));
                steps.append(first ? " " : "V").append(Markup.position(plot.y(point.sqnrDb)));
            }
        }
        page.shape("path", "class", "frontier", "d", steps);
        List<Point> shown =
                points.stream().filter(point -> Double.isFinite(point.sqnrDb)).toList();
        // Labels keep clear of the points as they do of each other.
        shown.forEach(point ->
                labels.add(new Label(plot.x(point.bits) - RADIUS, plot.x(point.bits) + RADIUS, plot.y(point.sqnrDb))));
        shown.forEach(point -> draw(page, point));
        page.close();
        points.stream()
                .filter(point -> !Double.isFinite(point.sqnrDb))
                .forEach(point -> page.element("p", "Off the chart: " + point.describe(), "class", "note"));
    }

    private void draw(Markup page, Point point) {
        double x = plot.x(point.bits);
        double y = plot.y(point.sqnrDb);
        boolean leads = frontier.contains(point);
        String kind = point.colour + (leads ? " leading" : " beaten");
        page.shapeWithTip("circle", point.describe(), "class", kind, "cx", x, "cy", y, "r", RADIUS);

        double length = point.name.length() * LETTER_WIDTH;
        boolean toTheLeft = x + LABEL_GAP + length > plot.width();
        double left = toTheLeft ? x - LABEL_GAP - length : x + LABEL_GAP;
        Label label = new Label(left, left + length, y);
        while (labels.stream().anyMatch(label::overlaps)) {
            label = new Label(label.left, label.right, label.y + 1);
        }
        labels.add(label);
        String style = point.colour + (toTheLeft ? " end" : "") + (leads ? " strong" : "");
        page.element("text", point.name, "class", style, "x", toTheLeft ? label.right : label.left, "y", label.y + 4);
    }
}
