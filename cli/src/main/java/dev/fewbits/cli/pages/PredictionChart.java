package dev.fewbits.cli.pages;

import dev.fewbits.cli.terminal.Numbers;
import dev.fewbits.models.analysis.Analysis;
import java.util.List;
import java.util.Map;
import java.util.stream.DoubleStream;
import org.jspecify.annotations.Nullable;

/** Each tensor's measured SQNR under each scheme, against what its fitted distribution predicts. */
final class PredictionChart {
    /** A mask or a constant is all but exact, and must not squeeze the others into a line. */
    private static final double FURTHEST_DB = 12;

    private record Point(Analysis.Row row, int scheme, double predictedDb, double surpriseDb) {
        double shownDb() {
            return Math.clamp(surpriseDb, -FURTHEST_DB, FURTHEST_DB);
        }
    }

    private PredictionChart() {}

    static Map<String, ?> values(Analysis analysis, List<Analysis.Row> rows) {
        List<Point> points = rows.stream()
                .flatMap(row -> analysis.schemeNumbers()
                        .boxed()
                        .flatMap(scheme ->
                                row
                                        .predictedDb(scheme)
                                        .map(db -> new Point(row, scheme, db, row.sqnrDb(scheme) - db))
                                        .stream()))
                .filter(point -> Double.isFinite(point.surpriseDb))
                .toList();
        boolean clamped = points.stream().anyMatch(point -> Math.abs(point.surpriseDb) > FURTHEST_DB);
        Plot.Axis predicted =
                Plot.Axis.around("predicted SQNR, dB", points.stream().mapToDouble(Point::predictedDb));
        Plot.Axis surprise = Plot.Axis.around(
                "measured − predicted, dB",
                DoubleStream.concat(DoubleStream.of(-1, 1), points.stream().mapToDouble(Point::shownDb)));
        Plot plot = new Plot(600, 230, predicted, surprise);
        plot.lines.add(new Plot.Line(
                "agreed", "M" + plot.at(predicted.low(), 0) + " " + plot.at(predicted.high(), 0), "as predicted"));
        for (Point point : points) {
            String tip = point.row.name() + ", " + analysis.names().get(point.scheme) + ": measured "
                    + Numbers.fixed(point.row.sqnrDb(point.scheme)) + ", predicted " + Numbers.fixed(point.predictedDb);
            plot.dot("dot " + Plot.colour(point.scheme), point.predictedDb, point.shownDb(), 3, tip);
        }
        Map<String, @Nullable Object> values = plot.values("Measured against predicted SQNR");
        values.put(
                "legend",
                analysis.schemeNumbers()
                        .mapToObj(scheme -> Map.of(
                                "style",
                                Plot.colour(scheme),
                                "name",
                                analysis.names().get(scheme)))
                        .toList());
        values.put("clampedAt", clamped ? Numbers.exact(FURTHEST_DB) : "");
        return values;
    }
}
