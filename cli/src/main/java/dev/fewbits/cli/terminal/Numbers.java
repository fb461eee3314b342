package dev.fewbits.cli.terminal;

import java.util.Locale;

/** Numbers as people read them, the same in every locale. */
public final class Numbers {
    private Numbers() {}

    /** With two decimals, as for decibels and bits. */
    public static String fixed(double value) {
        return Double.isFinite(value) ? String.format(Locale.ROOT, "%.2f", value) : exact(value);
    }

    /** With four significant digits. */
    public static String brief(double value) {
        return Double.isFinite(value) && value != 0 ? String.format(Locale.ROOT, "%.4g", value) : exact(value);
    }

    /** The shortest text that reads back as the same double. */
    public static String exact(double value) {
        if (!Double.isFinite(value)) {
            return Double.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf";
        }
        String text = Double.toString(value).replace(".0E", "E").replace('E', 'e');
        return text.endsWith(".0") ? text.substring(0, text.length() - 2) : text;
    }

    public static String percent(double share) {
        return share > 0 && share < 0.00005 ? "<0.01%" : fixed(100 * share) + "%";
    }

    public static String grouped(long count) {
        return String.format(Locale.ROOT, "%,d", count);
    }

    /** Such as "1 tensor" or "1,024 tensors". */
    public static String count(long count, String noun) {
        return grouped(count) + " " + noun + (count == 1 ? "" : "s");
    }

    /** In decimal units, such as "1.5 GB". */
    public static String bytes(long bytes) {
        int unit = Math.min((Long.toString(bytes).length() - 1) / 3, 4);
        return unit == 0
                ? bytes + " B"
                : String.format(Locale.ROOT, "%.1f %cB", bytes / Math.pow(1000, unit), " kMGT".charAt(unit));
    }
}
