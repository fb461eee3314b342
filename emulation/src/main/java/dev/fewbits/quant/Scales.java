package dev.fewbits.quant;

import dev.fewbits.formats.Formats;
import dev.fewbits.tensor.Tensor;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What turns codes back into values: a multiplier per block and, where the scheme has them, the other parts. */
public final class Scales {
    private final Tensor multipliers;
    private final @Nullable Tensor zeroPoints;
    private final @Nullable Float tensorScale;
    private final @Nullable Tensor groupIndex;

    Scales(Tensor multipliers, @Nullable Tensor zeroPoints, @Nullable Float tensorScale, @Nullable Tensor groupIndex) {
        this.multipliers = multipliers;
        this.zeroPoints = zeroPoints;
        this.tensorScale = tensorScale;
        this.groupIndex = groupIndex;
    }

    /**
     * One multiplier per block, in the shape of the {@link BlockGrid} give or take axes of length 1. Any format will do
     * whose values the scheme's scale format holds exactly, and uint8 is read as the codes of an 8-bit scale format.
     */
    public static Scales of(Tensor multipliers) {
        return new Scales(multipliers, null, null, null);
    }

    /** The single multiplier of a per-tensor scheme. */
    public static Scales of(float multiplier) {
        return of(Tensor.of(new float[] {multiplier}));
    }

    /** Adds one zero point per block. */
    public Scales withZeroPoints(Tensor perBlock) {
        return new Scales(multipliers, perBlock, tensorScale, groupIndex);
    }

    /** Adds the tensor scale of a two-level scheme: a multiplier, or under {@code tensor-scale=divide} a divisor. */
    public Scales withTensorScale(float outer) {
        return new Scales(multipliers, zeroPoints, outer, groupIndex);
    }

    /** Assigns each column to a group, as GPTQ's {@code g_idx} does, in place of groups of neighbours. */
    public Scales withGroupIndex(int[] groupOfColumn) {
        Tensor index = Tensor.ofCodes(Formats.INT32, groupOfColumn, groupOfColumn.length);
        return new Scales(multipliers, zeroPoints, tensorScale, index);
    }

    public Tensor multipliers() {
        return multipliers;
    }

    public Optional<Tensor> zeroPoints() {
        return Optional.ofNullable(zeroPoints);
    }

    public Optional<Float> tensorScale() {
        return Optional.ofNullable(tensorScale);
    }

    /** Each column's group, as a 1-D int32 tensor. */
    public Optional<Tensor> groupIndex() {
        return Optional.ofNullable(groupIndex);
    }

    /**
     * These scales in the formats and the shape that a scheme stores for a tensor of the given shape.
     *
     * @throws dev.fewbits.formats.BadInputException if a part is missing, superfluous, misshapen or not exactly held
     */
    public Scales fittedTo(Scheme scheme, long... shape) {
        return ScaleFitting.fit(this, scheme, shape);
    }

    /** Whether every part is the same in every bit. */
    public boolean sameBits(Scales other) {
        return multipliers.sameBits(other.multipliers)
                && same(zeroPoints, other.zeroPoints)
                && tensorScale().equals(other.tensorScale())
                && same(groupIndex, other.groupIndex);
    }

    static boolean same(@Nullable Tensor a, @Nullable Tensor b) {
        return a == null ? b == null : b != null && a.sameBits(b);
    }
}
