package dev.fewbits.formats;

/** Which neighbour a value between two codes goes to. */
public enum Rounding {
    /** The nearer neighbour; a tie goes to the even one. */
    NEAREST_EVEN("nearest-even"),
    /** The nearer neighbour; a tie goes away from zero. */
    NEAREST_AWAY("nearest-away"),
    /** The neighbour nearer to zero. */
    TOWARD_ZERO("toward-zero"),
    /** The neighbour toward positive infinity. */
    UP("up"),
    /** The neighbour toward negative infinity. */
    DOWN("down"),
    /**
     * Away from zero when the share of the gap that the value has covered exceeds a draw from [0, 1). With {@link
     * Draws} the bias is below 2<sup>-24</sup> of the gap.
     */
    STOCHASTIC("stochastic");

    private final String label;

    Rounding(String label) {
        this.label = label;
    }

    /** Reads a mode as it prints, such as {@code nearest-even}. */
    public static Rounding parse(String name) {
        return Labels.parse("rounding mode", name, values());
    }

    /**
     * Rounds to a whole number. NaN and the infinities pass through.
     *
     * @param draw a number in [0, 1), used by {@link #STOCHASTIC} alone
     */
    public double toInteger(double value, double draw) {
        double whole = Math.floor(Math.abs(value));
        boolean away = stepsAway(Math.abs(value) - whole, ((long) whole & 1) != 0, value < 0, draw);
        return Math.copySign(away ? whole + 1 : whole, value);
    }

    /** Whether a magnitude that lies {@code fraction} of the way past its lower neighbour goes to the upper one. */
    boolean stepsAway(double fraction, boolean lowerIsOdd, boolean negative, double draw) {
        return switch (this) {
            case NEAREST_EVEN -> fraction > 0.5 || (fraction == 0.5 && lowerIsOdd);
            case NEAREST_AWAY -> fraction >= 0.5;
            case TOWARD_ZERO -> false;
            case UP -> fraction > 0 && !negative;
            case DOWN -> fraction > 0 && negative;
            case STOCHASTIC -> fraction > draw;
        };
    }

    /** Whether values of this sign never grow in magnitude. */
    boolean truncates(boolean negative) {
        return this == TOWARD_ZERO || this == (negative ? UP : DOWN);
    }

    @Override
    public String toString() {
        return label;
    }
}
