package dev.fewbits.internal.rows;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.Shapes;
import dev.fewbits.internal.work.Workers;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** Hands out a tensor of any format as bands of whole f32 rows that fit the processor's cache. */
public final class FloatRows {
    private static final int BAND = 1 << 15;

    /** Works on a private copy of some rows. */
    @FunctionalInterface
    public interface Visitor {
        void visit(float[] values, long firstRow);
    }

    private final Tensor matrix;
    private final long rowsPerBand;

    private FloatRows(Tensor tensor) {
        matrix = tensor.reshape(tensor.rows(), tensor.columns());
        rowsPerBand = Math.max(BAND / Math.max(tensor.columns(), 1), 1);
    }

    /** Visits the bands in order. */
    public static void forEach(Tensor tensor, Visitor visitor) {
        FloatRows rows = new FloatRows(tensor);
        for (long band = 0; band < rows.bands(); band++) {
            visitor.visit(rows.read(band), band * rows.rowsPerBand);
        }
    }

    /** Refuses the first value that is no finite f32. */
    public static void requireFinite(String what, Tensor tensor) {
        forEach(tensor, (values, firstRow) -> {
            for (int i = 0; i < values.length; i++) {
                if (!Float.isFinite(values[i])) {
                    throw new BadInputException("the " + what + " hold " + values[i] + " at "
                            + Shapes.describeIndex(tensor.shape(), firstRow * tensor.columns() + i)
                            + ": replace it, or leave its row out");
                }
            }
        });
    }

    /** The f32 tensor that results when the visitor, called from several threads, has changed each band in place. */
    public static Tensor map(Tensor tensor, Visitor visitor) {
        FloatRows rows = new FloatRows(tensor);
        Tensor result = Tensor.allocate(Formats.F32, Tensor.HEAP, tensor.shape());
        workers(tensor).run(rows.bands(), () -> band -> {
            float[] values = rows.read(band);
            long firstRow = band * rows.rowsPerBand;
            visitor.visit(values, firstRow);
            long offset = firstRow * tensor.columns() * Float.BYTES;
            MemorySegment.copy(values, 0, result.data(), ValueLayout.JAVA_FLOAT_UNALIGNED, offset, values.length);
        });
        return result;
    }

    /** Every processor that can read the tensors. */
    public static Workers workers(Tensor... tensors) {
        return new Workers(Runtime.getRuntime().availableProcessors()).reaching(tensors);
    }

    private long bands() {
        return matrix.size() == 0 ? 0 : Math.ceilDiv(matrix.rows(), rowsPerBand);
    }

    private float[] read(long band) {
        long first = band * rowsPerBand;
        return matrix.slice(0, first, Math.min(first + rowsPerBand, matrix.rows()))
                .toFloatArray();
    }
}
