package dev.fewbits.internal.judge;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.List;
import java.util.Locale;

/** Numbers and lists as a report words them, the same in every locale. */
public final class Words {
    private static final int LONGEST_LIST = 6;

    private Words() {}

    public static String grouped(long count) {
        return String.format(Locale.ROOT, "%,d", count);
    }

    public static String count(long count, String noun) {
        return grouped(count) + " " + noun + (count == 1 ? "" : "s");
    }

    /** Such as "all 64 elements" or "16 of 64 elements". */
    public static String share(long some, long all, String noun) {
        return (some == all && all > 1 ? "all " : grouped(some) + " of ") + count(all, noun);
    }

    /** With up to six significant digits. */
    public static String number(double value) {
        if (!Double.isFinite(value)) {
            return Double.toString(value);
        }
        BigDecimal digits = new BigDecimal(value, new MathContext(6)).stripTrailingZeros();
        return Math.abs(value) >= 1 && Math.abs(value) < 1e9
                ? digits.toPlainString()
                : digits.toString().replace('E', 'e');
    }

    public static String list(List<?> items, String conjunction) {
        List<String> texts = items.stream().map(Object::toString).toList();
        if (texts.size() < 2) {
            return String.join("", texts);
        }
        int shown = texts.size() > LONGEST_LIST ? LONGEST_LIST - 1 : texts.size() - 1;
        return String.join(", ", texts.subList(0, shown)) + " " + conjunction + " "
                + (texts.size() > LONGEST_LIST ? grouped(texts.size() - shown) + " more" : texts.getLast());
    }
}
