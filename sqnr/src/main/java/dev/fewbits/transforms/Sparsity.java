package dev.fewbits.transforms;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.Shapes;
import dev.fewbits.internal.rows.FloatRows;
import dev.fewbits.internal.rows.LayerShapes;
import dev.fewbits.internal.rows.Pruning;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;

/**
 * At most {@code kept} values in each run of {@code outOf} along a row are not zero. Of equal values the earlier is
 * kept, and NaN is kept before any number, so that pruning never hides one.
 */
public record Sparsity(int kept, int outOf) {
    /** What the sparse matrix instructions of AMD and NVIDIA take. */
    public static final Sparsity TWO_OF_FOUR = new Sparsity(2, 4);

    public Sparsity {
        if (kept < 1 || kept > outOf || outOf > Integer.SIZE) {
            throw new BadInputException(
                    kept + ":" + outOf + " is no sparsity: keep from 1 to all of a run of up to 32");
        }
    }

    /** An f32 copy with the largest magnitudes. */
    public Tensor prune(Tensor weights) {
        double[] importance = new double[Math.toIntExact(weights.columns())];
        Arrays.fill(importance, 1);
        return prune(weights, importance);
    }

    /** An f32 copy with the largest products of |weight| and the norm of its channel's activations, as in Wanda. */
    public Tensor prune(Tensor activations, Tensor weights) {
        LayerShapes.requireSameWidth(activations.shape(), weights.shape());
        double[] squares = Columns.fold("activations", activations, (sum, value) -> sum + value * value);
        return prune(weights, Arrays.stream(squares).map(Math::sqrt).toArray());
    }

    private Tensor prune(Tensor weights, double[] importance) {
        int width = importance.length;
        return FloatRows.map(weights, (values, firstRow) -> {
            double[] scores = new double[outOf];
            for (int row = 0; row < values.length; row += width) {
                for (int column = 0; column < width; column += outOf) {
                    int length = Math.min(outOf, width - column);
                    for (int i = 0; i < length; i++) {
                        scores[i] = Math.abs(values[row + column + i]) * importance[column + i];
                    }
                    for (int dropped = Pruning.dropped(scores, length, kept); dropped != 0; dropped &= dropped - 1) {
                        values[row + column + Integer.numberOfTrailingZeros(dropped)] = 0;
                    }
                }
            }
        });
    }

    /** Prunes by magnitude, then quantizes. Pruned values dequantize to exactly zero. Codes are stored dense. */
    public QuantizedTensor quantize(Tensor weights, Scheme scheme) {
        Pruning.requireExactZero(scheme);
        return scheme.quantize(prune(weights));
    }

    /** Bits per weight when only the kept codes are stored, each with its place in the run, beside the scales. */
    public double bitsPerWeight(Scheme scheme, long... shape) {
        long width = Shapes.columns(shape);
        long stored = width / outOf * kept + Math.min(width % outOf, kept);
        int placeBits = kept == outOf ? 0 : Integer.SIZE - Integer.numberOfLeadingZeros(outOf - 1);
        int codeBits = scheme.format().bits();
        return scheme.bitsPerWeight(shape)
                - codeBits
                + (double) stored * (codeBits + placeBits) / (double) Math.max(width, 1);
    }

    @Override
    public String toString() {
        return kept + ":" + outOf;
    }
}
