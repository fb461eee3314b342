package dev.fewbits.formats;

/** What becomes of a value beyond a format's range. NaN stays NaN in every mode. */
public enum Overflow {
    /** Everything beyond the range, infinity included, becomes the nearest finite value, as in the OCP specification. */
    SATURATE("saturate"),
    /** Finite values saturate, while infinity stays infinite or, failing that, becomes NaN, as in HIP's casts. */
    SATURATE_FINITE("saturate-finite"),
    /**
     * A value that rounds past the range becomes infinite or, failing that, NaN, as in ml_dtypes. As in IEEE 754, a
     * finite value that is rounded toward zero stops at the largest finite value.
     */
    NON_FINITE("nonfinite");

    private final String label;

    Overflow(String label) {
        this.label = label;
    }

    /** Reads {@code saturate}, {@code saturate-finite} or {@code nonfinite}. */
    public static Overflow parse(String name) {
        return Labels.parse("overflow mode", name, values());
    }

    @Override
    public String toString() {
        return label;
    }
}
