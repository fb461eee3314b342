package dev.fewbits.cli;

import java.util.DoubleSummaryStatistics;
import java.util.function.DoubleFunction;
import java.util.stream.DoubleStream;

/** The frame of a chart: two linear axes, and the pixel at which a value lies. */
record Plot(int width, int height, Axis across, Axis up) {
    private static final int LEFT = 48;
    private static final int RIGHT = 16;
    private static final int TOP = 10;
    private static final int BOTTOM = 38;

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
            return new Axis(title, low - room, high + room, step, Markup::position);
        }

        private DoubleStream ticks() {
            return DoubleStream.iterate(Math.ceil(low / step), n -> n * step <= high, n -> n + 1)
                    .map(n -> n * step + 0.0);
        }

        private double share(double value) {
            return (value - low) / (high - low);
        }
    }

    double x(double value) {
        return LEFT + across.share(value) * (width - LEFT - RIGHT);
    }

    double y(double value) {
        return height - BOTTOM - up.share(value) * (height - TOP - BOTTOM);
    }

    /** Opens the {@code svg} element, which the caller closes, and draws the axes. */
    void open(Markup page, String description) {
        page.open("svg", "viewBox", "0 0 " + width + " " + height, "role", "img", "aria-label", description);
        across.ticks().forEach(tick -> {
            page.shape("line", "class", "grid", "x1", x(tick), "x2", x(tick), "y1", TOP, "y2", height - BOTTOM);
            page.element("text", across.label.apply(tick), "class", "axis middle", "x", x(tick), "y", height - 23);
        });
        up.ticks().forEach(tick -> {
            page.shape("line", "class", "grid", "x1", LEFT, "x2", width - RIGHT, "y1", y(tick), "y2", y(tick));
            page.element("text", up.label.apply(tick), "class", "axis end", "x", LEFT - 5, "y", y(tick) + 4);
        });
        page.element("text", across.title, "class", "axis middle", "x", (LEFT + width - RIGHT) / 2, "y", height - 5);
        String turned = "translate(11 " + (TOP + height - BOTTOM) / 2 + ") rotate(-90)";
        page.element("text", up.title, "class", "axis middle", "transform", turned);
    }

    /** The class that gives a scheme its colour in every chart. */
    static String colour(int scheme) {
        return "scheme" + scheme % 10;
    }
}
