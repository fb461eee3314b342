package dev.fewbits.quant;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.Services;
import dev.fewbits.internal.Shapes;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Packed codes with the scales and the scheme that give them values. Slicing, selecting, splitting, joining and
 * transposing move codes and scales as they are, so no value changes; a cut through a group or block is refused. A
 * scale that covers a whole axis, as a row's does, is kept by every piece.
 */
public final class QuantizedTensor {
    private final Scheme scheme;
    private final Tensor codes;
    private final Scales scales;

    private QuantizedTensor(Scheme scheme, Tensor codes, Scales scales) {
        this.scheme = scheme;
        this.codes = codes;
        this.scales = scales;
    }

    /**
     * Puts a tensor together from its parts. The scales' values are not judged, so that a broken tensor can be studied.
     *
     * @throws BadInputException if the parts do not fit the scheme or each other
     */
    public static QuantizedTensor of(Scheme scheme, Tensor codes, Scales scales) {
        if (!codes.format().equals(scheme.format())) {
            throw new BadInputException(
                    "the codes are " + codes.format() + ", but the elements of " + scheme + " are " + scheme.format());
        }
        return new QuantizedTensor(scheme, codes, scales.fittedTo(scheme, codes.shape()));
    }

    public Scheme scheme() {
        return scheme;
    }

    /** The elements, in the scheme's format and the logical shape. */
    public Tensor codes() {
        return codes;
    }

    public Scales scales() {
        return scales;
    }

    public long[] shape() {
        return codes.shape();
    }

    public BlockGrid grid() {
        return scheme.grid(codes.shape());
    }

    /** The values in f32: element × scale, with a two-level scale multiplied out first. */
    public Tensor dequantize() {
        return dequantize(Formats.F32);
    }

    /** The f32 values, rounded to nearest-even in another float format. Finite values saturate. */
    public Tensor dequantize(Format format) {
        return Services.get(Quantizer.class).dequantize(this, format, Tensor.HEAP);
    }

    /** Positions {@code from} (inclusive) to {@code to} (exclusive) of an axis. */
    public QuantizedTensor slice(int axis, long from, long to) {
        return BlockCutting.slice(this, Shapes.axis(shape(), axis), from, to);
    }

    /** The given positions of an axis, in the given order. */
    public QuantizedTensor select(int axis, long... positions) {
        return BlockCutting.select(this, Shapes.axis(shape(), axis), positions);
    }

    /** Equal shards along an axis, as for tensor parallelism. */
    public List<QuantizedTensor> split(int axis, int shards) {
        long length = codes.length(axis);
        if (shards < 1 || length % shards != 0) {
            throw new BadInputException(
                    "cannot split the " + length + " positions of axis " + axis + " into " + shards + " equal shards");
        }
        List<QuantizedTensor> parts = new ArrayList<>();
        for (int shard = 0; shard < shards; shard++) {
            parts.add(slice(axis, length / shards * shard, length / shards * (shard + 1)));
        }
        return List.copyOf(parts);
    }

    /** Joins tensors of one scheme. Scales that would cover several of the parts must be equal in all of them. */
    public static QuantizedTensor concat(int axis, List<QuantizedTensor> parts) {
        return BlockCutting.concat(axis, parts);
    }

    /** A copy with the last two axes swapped, under {@link Scheme#transposed()}. */
    public QuantizedTensor transpose() {
        return BlockCutting.transpose(this);
    }

    /** Whether the schemes are equal and every code and scale is the same. */
    public boolean sameBits(QuantizedTensor other) {
        return scheme.equals(other.scheme) && codes.sameBits(other.codes) && scales.sameBits(other.scales);
    }

    @Override
    public String toString() {
        return scheme + " " + Arrays.toString(shape());
    }
}
