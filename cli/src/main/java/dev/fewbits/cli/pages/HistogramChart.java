package dev.fewbits.cli.pages;

import dev.fewbits.cli.terminal.Numbers;
import dev.fewbits.models.analysis.Analysis;
import dev.fewbits.sqnr.ErrorStats;
import dev.fewbits.sqnr.Magnitudes;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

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
                Plot.Axis.ofPowers("magnitude", low, high + 0.1, 1),
                Plot.Axis.ofPowers("weights", FLOOR, top + 0.3, top > 7 ? 2 : 1));
    }

    /** Empty for a tensor of zeros. */
    static Optional<HistogramChart> of(Analysis analysis, Analysis.Result result) {
        List<Magnitudes.Bin> bins =
                Magnitudes.histogram(result.row().matrix(), analysis.schemeOf(result.row(), result.scheme()));
        return bins.isEmpty()
                ? Optional.empty()
                : Optional.of(new HistogramChart(result, analysis.names().get(result.scheme()), bins));
    }

    Map<String, ?> values() {
        Analysis.Row row = result.row();
        ErrorStats errors = row.measurements().get(result.scheme()).errors();
        addBars("all", Magnitudes.Bin::count);
        addBars("flushed", Magnitudes.Bin::flushed);
        addBars("clipped", Magnitudes.Bin::clipped);
        Map<String, @Nullable Object> values = plot.values("Magnitudes of " + row.name());
        values.putAll(Map.of(
                "tensor",
                row.name(),
                "result",
                schemeName + ": " + Numbers.fixed(errors.sqnrDb()) + " dB",
                "flushed",
                Numbers.percent(errors.flushedShare()),
                "clipped",
                Numbers.percent(errors.clippedShare())));
        return values;
    }

    private void addBars(String kind, ToLongFunction<Magnitudes.Bin> counted) {
        List<Plot.Bar> bars = new ArrayList<>();
        for (Magnitudes.Bin bin : bins) {
            long count = counted.applyAsLong(bin);
            if (count > 0) {
                double x = plot.x(StrictMath.log10(bin.from()));
                double y = plot.y(StrictMath.log10((double) count));
                double width = Math.max(plot.x(StrictMath.log10(bin.to())) - x + 0.3, 1);
                String tip = Numbers.brief(bin.from()) + " to " + Numbers.brief(bin.to()) + ": "
                        + Numbers.count(bin.count(), "weight") + ", " + Numbers.grouped(bin.flushed()) + " flushed, "
                        + Numbers.grouped(bin.clipped()) + " clipped";
                bars.add(new Plot.Bar(x, y, width, plot.y(FLOOR) - y, tip));
            }
        }
        plot.groups.add(new Plot.Bars(kind, bars));
    }
}
