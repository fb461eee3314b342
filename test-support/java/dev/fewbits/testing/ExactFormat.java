package dev.fewbits.testing;

import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import java.math.BigDecimal;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * The oracle for casts: a table of all of a format's values, searched for a value's two neighbours, whose distances are
 * compared in exact decimal arithmetic. {@link Rounding} and {@link Overflow} serve as labels only.
 */
public final class ExactFormat {
    /** What {@link #encode} returns where the format has no code for the result. */
    public static final int REFUSED = -1;

    private static final int BEYOND = -2;

    /** A value's code, or {@code BEYOND} for the first value that the format would have with more range. */
    private record Rung(int code, boolean even) {}

    private final NavigableMap<Double, Rung> ladder = new TreeMap<>();
    private final double[] values;
    private int nan = REFUSED;
    private int infinity = REFUSED;
    /** The bit that makes a zero, NaN or infinity negative, if there is one. */
    private int sign;

    private ExactFormat(int bits) {
        values = new double[1 << bits];
    }

    /** A float with sign and subnormals; {@code specials} is ieee, nan, fnuz or finite. */
    public static ExactFormat floats(int exponentBits, int mantissaBits, int bias, String specials) {
        ExactFormat format = new ExactFormat(1 + exponentBits + mantissaBits);
        int half = format.values.length / 2;
        int binade = 1 << mantissaBits;
        int finite =
                half - Map.of("ieee", binade, "nan", 1, "fnuz", 0, "finite", 0).get(specials);
        for (int code = 0; code <= half; code++) {
            double fraction = (double) (code % binade) / binade;
            int field = code / binade;
            double value = field == 0 ? fraction * Math.pow(2, 1 - bias) : (1 + fraction) * Math.pow(2, field - bias);
            if (code < finite) {
                format.add(-value, half + code, code % 2 == 0);
                format.add(value, code, code % 2 == 0);
            } else if (code == finite) {
                format.add(-value, BEYOND, code % 2 == 0);
                format.add(value, BEYOND, code % 2 == 0);
            }
            if (code >= finite && code < half) {
                format.values[code] = code == finite && specials.equals("ieee") ? Double.POSITIVE_INFINITY : Double.NaN;
                format.values[half + code] = -format.values[code];
            }
        }
        format.sign = half;
        switch (specials) {
            case "ieee" -> {
                format.infinity = finite;
                format.nan = finite + binade / 2;
            }
            case "nan" -> format.nan = finite;
            case "fnuz" -> {
                format.sign = 0;
                format.nan = half;
                format.values[half] = Double.NaN;
            }
            default -> {}
        }
        return format;
    }

    /** Unsigned powers of two, as e8m0. */
    public static ExactFormat powersOfTwo(int bits, int bias) {
        ExactFormat format = new ExactFormat(bits);
        format.nan = format.values.length - 1;
        for (int code = 0; code <= format.nan; code++) {
            // No rung is even, so a tie goes up.
            format.add(Math.pow(2, code - bias), code == format.nan ? BEYOND : code, false);
        }
        format.values[format.nan] = Double.NaN;
        return format;
    }

    /** The multiples of {@code step} from {@code lowest} steps up; codes count on from {@code lowestCode} and wrap. */
    public static ExactFormat integers(int bits, int lowest, int lowestCode, double step) {
        ExactFormat format = new ExactFormat(bits);
        int count = format.values.length;
        for (int i = -1; i <= count; i++) {
            int code = i < 0 || i == count ? BEYOND : (lowestCode + i) % count;
            format.add((lowest + i) * step, code, (lowest + i) % 2 == 0);
        }
        return format;
    }

    /** A format in common use, from its specification's parameters. */
    public static ExactFormat named(String name) {
        return switch (name) {
            case "e4m3fn" -> floats(4, 3, 7, "nan");
            case "e4m3fnuz" -> floats(4, 3, 8, "fnuz");
            case "e5m2" -> floats(5, 2, 15, "ieee");
            case "e5m2fnuz" -> floats(5, 2, 16, "fnuz");
            case "e3m4" -> floats(3, 4, 3, "ieee");
            case "e3m2" -> floats(3, 2, 3, "finite");
            case "e2m3" -> floats(2, 3, 1, "finite");
            case "e2m1" -> floats(2, 1, 1, "finite");
            case "e8m0" -> powersOfTwo(8, 127);
            case "bf16" -> floats(8, 7, 127, "ieee");
            case "f16" -> floats(5, 10, 15, "ieee");
            case "uint4b8" -> integers(4, -8, 0, 1);
            case "uint8b128" -> integers(8, -128, 0, 1);
            case "int8f6" -> integers(8, -128, 128, 1.0 / 64);
            default -> {
                int bits = Integer.parseInt(name.replaceFirst("^u?int", ""));
                int half = name.startsWith("u") ? 0 : 1 << (bits - 1);
                yield integers(bits, -half, half, 1);
            }
        };
    }

    private void add(double value, int code, boolean even) {
        // Adding zero folds -0 into +0, whose rung is put last.
        ladder.put(value + 0.0, new Rung(code, even));
        if (code != BEYOND) {
            values[code] = value;
        }
    }

    public int codeCount() {
        return values.length;
    }

    public double decode(int code) {
        return values[code];
    }

    public double max() {
        return ladder.lowerKey(ladder.lastKey());
    }

    public double min() {
        return hasZero() ? ladder.higherKey(ladder.firstKey()) : ladder.firstKey();
    }

    /** The finite values in ascending order, and the first one out of range at each end that can overflow. */
    public double[] rungs() {
        return ladder.keySet().stream().mapToDouble(Double::doubleValue).toArray();
    }

    /** The nearest value, ties to even, saturating. */
    public double nearest(double value) {
        return decode(encode(value, Rounding.NEAREST_EVEN, Overflow.SATURATE, 0));
    }

    /** The code of a value, or {@link #REFUSED}. */
    public int encode(double value, Rounding rounding, Overflow overflow, double draw) {
        boolean negative = Math.copySign(1, value) < 0;
        if (Double.isNaN(value) || (!hasZero() && value <= 0)) {
            return withSign(nan, negative);
        }
        // A format without a zero has nothing below its smallest value.
        double inside = Math.clamp(value + 0.0, ladder.firstKey(), ladder.lastKey());
        double chosen = choose(inside, rounding, draw);
        int code = ladder.get(chosen).code();
        if (code != BEYOND) {
            return chosen == 0 ? withSign(code, negative) : code;
        }
        boolean shrinks = rounding == Rounding.TOWARD_ZERO
                || (rounding == Rounding.UP && negative)
                || (rounding == Rounding.DOWN && !negative);
        if (overflow == Overflow.SATURATE
                || (Double.isFinite(value) && (shrinks || overflow == Overflow.SATURATE_FINITE))) {
            return ladder.get(negative ? min() : max()).code();
        }
        return withSign(infinity == REFUSED ? nan : infinity, negative);
    }

    private double choose(double value, Rounding rounding, double draw) {
        double below = ladder.floorKey(value);
        double above = ladder.ceilingKey(value);
        if (below == above) {
            return below;
        }
        double inner = value > 0 ? below : above;
        double outer = value > 0 ? above : below;
        BigDecimal covered =
                new BigDecimal(value).subtract(new BigDecimal(inner)).abs();
        BigDecimal gap = new BigDecimal(above).subtract(new BigDecimal(below));
        int pastMiddle = covered.add(covered).compareTo(gap);
        return switch (rounding) {
            case UP -> above;
            case DOWN -> below;
            case TOWARD_ZERO -> inner;
            case NEAREST_AWAY -> pastMiddle < 0 ? inner : outer;
            case NEAREST_EVEN ->
                pastMiddle < 0 || (pastMiddle == 0 && ladder.get(inner).even()) ? inner : outer;
            case STOCHASTIC -> covered.compareTo(gap.multiply(new BigDecimal(draw))) > 0 ? outer : inner;
        };
    }

    private boolean hasZero() {
        return ladder.containsKey(0.0);
    }

    private int withSign(int code, boolean negative) {
        return code != REFUSED && negative ? code + sign : code;
    }
}
