package dev.fewbits.cli.pages;

import dev.fewbits.cli.terminal.Numbers;
import dev.fewbits.models.analysis.Analysis;
import dev.fewbits.models.analysis.Budget;
import dev.fewbits.sqnr.Measurement;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** SQNR against bits per weight, with a line through the schemes that no other beats in both. */
final class FrontierChart {
    private record Point(String name, String colour, double bits, double sqnrDb) {
        Point(String name, String colour, Measurement all) {
            this(name, colour, all.bitsPerWeight(), all.errors().sqnrDb());
        }

        /** Averages that are equal but for their rounding count as equal. */
        boolean beats(Point other) {
            double moreBits = bits - other.bits;
            return (moreBits < 1e-9 && sqnrDb > other.sqnrDb) || (moreBits < -1e-9 && sqnrDb == other.sqnrDb);
        }

        boolean isShown() {
            return Double.isFinite(sqnrDb);
        }

        String describe() {
            return name + ": " + Numbers.fixed(sqnrDb) + " dB at " + Numbers.fixed(bits) + " bits";
        }
    }

    private final List<Point> points;
    private final List<Point> frontier;
    private final Plot plot;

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

    Map<String, ?> values() {
        // In steps, since a scheme is the best on offer until the next one can be afforded.
        StringBuilder steps = new StringBuilder();
        frontier.stream()
                .filter(Point::isShown)
                .forEach(point -> steps.append(
                        steps.isEmpty()
                                ? "M" + plot.at(point.bits, point.sqnrDb)
                                : "H" + Templates.position(plot.x(point.bits)) + "V"
                                        + Templates.position(plot.y(point.sqnrDb))));
        plot.lines.add(new Plot.Line("frontier", steps.toString(), "the frontier"));
        List<Point> shown = points.stream().filter(Point::isShown).toList();
        shown.forEach(point -> plot.dot(
                point.colour + (frontier.contains(point) ? " leading" : " beaten"),
                point.bits,
                point.sqnrDb,
                5,
                point.describe()));
        shown.forEach(point -> plot.label(
                point.colour + (frontier.contains(point) ? " strong" : ""), point.bits, point.sqnrDb, point.name));
        Map<String, @Nullable Object> values = plot.values("SQNR against bits per weight");
        values.put(
                "missing",
                points.stream()
                        .filter(point -> !point.isShown())
                        .map(Point::describe)
                        .toList());
        return values;
    }
}
