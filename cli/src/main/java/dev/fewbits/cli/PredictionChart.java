package dev.fewbits.cli;

import dev.fewbits.models.analysis.Analysis;
import java.util.List;
import java.util.stream.DoubleStream;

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

    static void draw(Markup page, Analysis analysis, List<Analysis.Row> rows) {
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
        plot.open(page, "Measured against predicted SQNR");
        double zero = plot.y(0);
        double left = plot.x(predicted.low());
        page.shape("line", "class", "agreed", "x1", left, "x2", plot.x(predicted.high()), "y1", zero, "y2", zero);
        for (Point point : points) {
            String tip = point.row.name() + ", " + analysis.names().get(point.scheme) + ": measured "
                    + Numbers.fixed(point.row.sqnrDb(point.scheme)) + ", predicted " + Numbers.fixed(point.predictedDb);
            double x = plot.x(point.predictedDb);
            double y = plot.y(point.shownDb());
            page.shapeWithTip("circle", tip, "class", "dot " + Plot.colour(point.scheme), "cx", x, "cy", y, "r", 3);
        }
        page.close().open("p", "class", "legend");
        analysis.schemeNumbers()
                .forEach(scheme -> page.element("span", analysis.names().get(scheme), "class", Plot.colour(scheme)));
        page.text(clamped ? "Dots beyond ±" + Numbers.exact(FURTHEST_DB) + " dB are drawn there." : "")
                .close();
    }
}
