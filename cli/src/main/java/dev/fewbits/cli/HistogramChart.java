package dev.fewbits.cli;

import dev.fewbits.models.analysis.Analysis;
import dev.fewbits.sqnr.ErrorStats;
import dev.fewbits.sqnr.Magnitudes;
import java.util.List;
import java.util.Optional;
import java.util.function.ToLongFunction;

/** One tensor's magnitudes, with those that a scheme flushes to zero or clips. Both axes are logarithmic. */
final class HistogramChart {
    /** Smaller magnitudes are left off, so that a few stray ones do not squeeze the rest. */
    private static final double DECADES = 7;

    /** Where bars start, so that a count of one shows. */
    private static final double FLOOR = -0.5;

    private final Analysis.Result result;
    private final String schemeName;
    private final List<Magnitudes.Bin> bins;
    private final Plot plot;

    private HistogramChart(Analysis.Result result, String schemeName, List<Magnitudes.Bin> all) {
        this.result = result;
        this.schemeName = schemeName;
        double high = StrictMath.log10(all.getLast().to());
        bins = all.stream()
                .filter(bin -> StrictMath.log10(bin.from()) >= high - DECADES)
                .toList();
        double low = Math.min(StrictMath.log10(bins.getFirst().from()), high - 2);
        double top = StrictMath.log10(
                (double) bins.stream().mapToLong(Magnitudes.Bin::count).max().orElseThrow());
        plot = new Plot(
                400,
                190,
                new Plot.Axis("magnitude", low, high + 0.1, 1, HistogramChart::powerOfTen),
                new Plot.Axis("weights", FLOOR, top + 0.3, top > 7 ? 2 : 1, HistogramChart::powerOfTen));
    }

    /** Empty for a tensor of zeros. */
    static Optional<HistogramChart> of(Analysis analysis, Analysis.Result result) {
        List<Magnitudes.Bin> bins =
                Magnitudes.histogram(result.row().matrix(), analysis.schemeOf(result.row(), result.scheme()));
        return bins.isEmpty()
                ? Optional.empty()
                : Optional.of(new HistogramChart(result, analysis.names().get(result.scheme()), bins));
    }

    void draw(Markup page) {
        Analysis.Row row = result.row();
        ErrorStats errors = row.measurements().get(result.scheme()).errors();
        page.open("figure").open("figcaption").element("b", row.name(), "class", "name");
        page.text(schemeName + ": " + Numbers.fixed(errors.sqnrDb()) + " dB, ");
        page.element("span", Numbers.percent(errors.flushedShare()) + " flushed", "class", "flushed");
        page.text(", ").element("span", Numbers.percent(errors.clippedShare()) + " clipped", "class", "clipped");
        page.close();
        plot.open(page, "Magnitudes of " + row.name());
        bars(page, "all", Magnitudes.Bin::count);
        bars(page, "flushed", Magnitudes.Bin::flushed);
        bars(page, "clipped", Magnitudes.Bin::clipped);
        page.close().close();
    }

    private void bars(Markup page, String kind, ToLongFunction<Magnitudes.Bin> counted) {
        page.open("g", "class", kind);
        for (Magnitudes.Bin bin : bins) {
            long count = counted.applyAsLong(bin);
            if (count > 0) {
                double x = plot.x(StrictMath.log10(bin.from()));
                double y = plot.y(StrictMath.log10((double) count));
                double width = Math.max(plot.x(StrictMath.log10(bin.to())) - x + 0.3, 1);
                String tip = Numbers.brief(bin.from()) + " to " + Numbers.brief(bin.to()) + ": "
                        + Numbers.count(bin.count(), "weight") + ", " + Numbers.grouped(bin.flushed()) + " flushed, "
                        + Numbers.grouped(bin.clipped()) + " clipped";
                page.shapeWithTip("rect", tip, "x", x, "y", y, "width", width, "height", plot.y(FLOOR) - y);
            }
        }
        page.close();
    }

    private static String powerOfTen(double exponent) {
        return Math.abs(exponent) <= 2 ? Numbers.exact(StrictMath.pow(10, exponent)) : "1e" + Math.round(exponent);
    }
}
