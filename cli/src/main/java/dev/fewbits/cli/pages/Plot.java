package dev.fewbits.cli.pages;

import dev.fewbits.cli.terminal.Json;
import dev.fewbits.cli.terminal.Numbers;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.function.DoubleFunction;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.DoubleStream;
import org.jspecify.annotations.Nullable;

/** What chart.html shows: two linear axes, and marks at the pixels where their values lie. */
final class Plot {
    private static final int LEFT = 48;
    private static final int RIGHT = 16;
    private static final int TOP = 10;
    private static final int BOTTOM = 38;
    private static final double LETTER_WIDTH = 6.6;
    private static final double LINE_HEIGHT = 13;
    private static final double LABEL_GAP = 10;

    /** A range with a tick at each multiple of {@code step}. */
    record Axis(String title, double low, double high, double step, DoubleFunction<String> label) {
        /** Holds the finite values with some room to spare, in round steps. */
        static Axis around(String title, DoubleStream values) {
            DoubleSummaryStatistics range = values.filter(Double::isFinite).summaryStatistics();
            double low = range.getCount() == 0 ? 0 : range.getMin();
            double high = range.getCount() == 0 ? 1 : range.getMax();
            double room = Math.max((high - low) / 12, 0.25);
            double rough = (high - low + 2 * room) / 7;
            double power = StrictMath.pow(10, Math.floor(StrictMath.log10(rough)));
            double step = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : 2);
            return new Axis(title, low - room, high + room, step, Templates::position);
        }

        /** For values that are logarithms. */
        static Axis ofPowers(String title, double low, double high, double step) {
            return new Axis(
                    title,
                    low,
                    high,
                    step,
                    power ->
                            Math.abs(power) <= 2 ? Numbers.exact(StrictMath.pow(10, power)) : "1e" + Math.round(power));
        }

        private List<Map<String, ?>> ticks(DoubleUnaryOperator pixel) {
            return DoubleStream.iterate(Math.ceil(low / step), n -> n * step <= high, n -> n + 1)
                    .map(n -> n * step + 0.0)
                    .<Map<String, ?>>mapToObj(
                            tick -> Map.of("at", pixel.applyAsDouble(tick), "label", label.apply(tick)))
                    .toList();
        }

        private double share(double value) {
            return (value - low) / (high - low);
        }
    }

    record Line(String style, String path, String tip) {}

    record Bar(double x, double y, double width, double height, String tip) {}

    record Bars(String style, List<Bar> bars) {}

    record Dot(String style, double x, double y, int radius, String tip) {}

    record Label(String style, String text, double left, double right, double y) {
        double anchor() {
            return style.endsWith(" end") ? right : left;
        }

        boolean overlaps(Label other) {
            return left < other.right && other.left < right && Math.abs(y - other.y) < LINE_HEIGHT;
        }
    }

    final List<Line> lines = new ArrayList<>();
    final List<Bars> groups = new ArrayList<>();
    private final List<Dot> dots = new ArrayList<>();
    private final List<Label> labels = new ArrayList<>();
    private final int width;
    private final int height;
    private final Axis across;
    private final Axis up;

    Plot(int width, int height, Axis across, Axis up) {
        this.width = width;
        this.height = height;
        this.across = across;
        this.up = up;
    }

    double x(double value) {
        return LEFT + across.share(value) * (width - LEFT - RIGHT);
    }

    double y(double value) {
        return height - BOTTOM - up.share(value) * (height - TOP - BOTTOM);
    }

    /** A point of a path. */
    String at(double x, double y) {
        return Templates.position(x(x)) + " " + Templates.position(y(y));
    }

    void dot(String style, double x, double y, int radius, String tip) {
        dots.add(new Dot(style, x(x), y(y), radius, tip));
    }

    /** Writes beside a value, clear of the dots and labels so far. */
    void label(String style, double x, double y, String text) {
        double length = text.length() * LETTER_WIDTH;
        boolean toTheLeft = x(x) + LABEL_GAP + length > width;
        double left = toTheLeft ? x(x) - LABEL_GAP - length : x(x) + LABEL_GAP;
        List<Label> taken = new ArrayList<>(labels);
        dots.forEach(dot -> taken.add(new Label("", "", dot.x - dot.radius, dot.x + dot.radius, dot.y)));
        Label label = new Label(style + (toTheLeft ? " end" : ""), text, left, left + length, y(y));
        while (taken.stream().anyMatch(label::overlaps)) {
            label = new Label(label.style, text, label.left, label.right, label.y + 1);
        }
        labels.add(label);
    }

    Map<String, @Nullable Object> values(String description) {
        return Json.object(
                "description",
                description,
                "width",
                width,
                "height",
                height,
                "frame",
                Map.of("left", LEFT, "right", width - RIGHT, "top", TOP, "bottom", height - BOTTOM),
                "across",
                Map.of("title", across.title, "middle", (LEFT + width - RIGHT) / 2, "ticks", across.ticks(this::x)),
                "up",
                Map.of("title", up.title, "middle", (TOP + height - BOTTOM) / 2, "ticks", up.ticks(this::y)),
                "lines",
                lines,
                "groups",
                groups,
                "dots",
                dots,
                "labels",
                labels);
    }

    /** The class that gives a scheme its colour in every chart. */
    static String colour(int scheme) {
        return "scheme" + scheme % 10;
    }
}
