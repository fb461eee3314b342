package dev.fewbits.quant;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.Services;
import dev.fewbits.internal.Shapes;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A way to quantize: element format × granularity × scale rule × rounding × overflow. It is immutable data that prints
 * to and parses from one string, and gives the same bits on every backend, thread count and vector width.
 *
 * <p>Arithmetic is in f32; an f64 source is narrowed first and refused if it does not fit. Unless the scheme has a
 * peer's quirks or {@code overflow=nonfinite}, finite input never gives NaN, infinity or a zero scale, and NaN or
 * infinity in the input is refused with its index.
 */
public final class Scheme {
    private final String text;
    private final String definition;
    private final Format format;
    private final Granularity granularity;
    private final ScaleRule scaleRule;
    private final Rounding rounding;
    private final Overflow overflow;
    private final long seed;

    private Scheme(String base, SchemeDraft draft) {
        granularity = draft.requireGranularity();
        SchemeChecks.check(draft);
        format = draft.format;
        scaleRule = new ScaleRule(draft);
        rounding = draft.rounding;
        overflow = draft.overflow;
        seed = draft.seed;
        text = SchemeText.print(base, draft);
        definition = SchemeText.print(format.name(), draft);
    }

    /**
     * Reads {@code FORMAT/GRANULARITY[/OPTION]...} or {@code NAME[/OPTION]...}, such as {@code int4/group=128/asym} or
     * {@code mxfp4/scale=rceil}, in any letter case.
     *
     * @throws BadInputException if the scheme is unknown or impossible
     */
    public static Scheme parse(String text) {
        try {
            return new Scheme(SchemeText.baseOf(text), SchemeText.read(text));
        } catch (BadInputException e) {
            throw new BadInputException("cannot use the scheme '" + text + "': " + e.getMessage(), e);
        }
    }

    /** The named schemes, then the peer presets. */
    public static List<Scheme> named() {
        return NamedSchemes.DEFINITIONS.keySet().stream().map(Scheme::parse).toList();
    }

    /** Which peer this follows and how that was confirmed, if it is a preset with no option changed. */
    public Optional<Provenance> provenance() {
        return Optional.ofNullable(NamedSchemes.PROVENANCES.get(text));
    }

    /** This scheme with some options replaced, such as {@code with("round=stochastic/seed=1")}. */
    public Scheme with(String options) {
        try {
            SchemeDraft draft = SchemeText.read(text);
            SchemeText.apply(draft, options);
            return new Scheme(SchemeText.baseOf(text), draft);
        } catch (BadInputException e) {
            throw new BadInputException("cannot use the scheme '" + text + "/" + options + "': " + e.getMessage(), e);
        }
    }

    /** This scheme with another granularity. */
    public Scheme with(Granularity other) {
        return with(other.runsDownColumns() ? other.toString() : other + "/axis=1");
    }

    /** The scheme that forms the same blocks once the last two axes are swapped. */
    public Scheme transposed() {
        return with(granularity.transposed());
    }

    /** The format of the elements. */
    public Format format() {
        return format;
    }

    public Granularity granularity() {
        return granularity;
    }

    public ScaleRule scaleRule() {
        return scaleRule;
    }

    /** Whether one scale covers the whole tensor: its only one, or the outer one of two levels. */
    public boolean hasTensorWideScale() {
        return scaleRule.isTwoLevel() || granularity.equals(Granularity.TENSOR);
    }

    /** How elements are rounded. Scales always round to nearest, ties to even. */
    public Rounding rounding() {
        return rounding;
    }

    public Overflow overflow() {
        return overflow;
    }

    /** The seed of stochastic rounding. */
    public long seed() {
        return seed;
    }

    /** The format that zero points are stored in: one byte for an integer, and that of the scales for a float. */
    public Optional<Format> zeroPointFormat() {
        return switch (scaleRule.zeroPoint()) {
            case NONE -> Optional.empty();
            case INT -> Optional.of(format.min() < 0 ? Formats.INT8 : Formats.UINT8);
            case FLOAT -> Optional.of(scaleRule.scaleFormat());
        };
    }

    /** The blocks of a tensor of this shape. */
    public BlockGrid grid(long... shape) {
        return BlockGrid.of(granularity, shape);
    }

    /** Bits per element with scales and zero points, and without the padding of rows. An empty shape has no overhead. */
    public double bitsPerWeight(long... shape) {
        int perBlock = scaleRule.scaleFormat().bits()
                + zeroPointFormat().map(Format::bits).orElse(0);
        double overhead =
                (double) Shapes.size(grid(shape).shape()) * perBlock + (scaleRule.isTwoLevel() ? Float.SIZE : 0);
        long size = Shapes.size(shape);
        return format.bits() + (size == 0 ? 0 : overhead / (double) size);
    }

    /** Finds the scales and the codes. */
    public QuantizedTensor quantize(Tensor source) {
        return Services.get(Quantizer.class).quantize(source, this, Tensor.HEAP);
    }

    /** Finds the codes under static scales, which must be finite and above zero. */
    public QuantizedTensor quantize(Tensor source, Scales given) {
        return Services.get(Quantizer.class).quantize(source, this, given);
    }

    /** Quantizes and dequantizes to f32. */
    public Tensor fakeQuantize(Tensor source) {
        return quantize(source).dequantize();
    }

    /** Quantizes and dequantizes values of the given shape, or one row if no shape is given. */
    public float[] fakeQuantize(float[] values, long... shape) {
        return fakeQuantize(shape.length == 0 ? Tensor.of(values) : Tensor.of(values, shape))
                .toFloatArray();
    }

    /** The scheme spelled out from its format: {@code e2m1/group=32/scale=floor} for {@code mxfp4}. */
    public String definition() {
        return definition;
    }

    /** Schemes are equal when their {@link #definition()}s are, whatever they were called. */
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Scheme that && definition.equals(that.definition);
    }

    @Override
    public int hashCode() {
        return definition.hashCode();
    }

    /** The name or format that the scheme was made from, with its options in a fixed order. */
    @Override
    public String toString() {
        return text;
    }
}
