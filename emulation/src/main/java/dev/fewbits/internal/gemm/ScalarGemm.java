package dev.fewbits.internal.gemm;

import dev.fewbits.internal.cpu.RowReader;
import dev.fewbits.internal.work.Workers;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.function.Supplier;

/** Visits every element of a product with its two decoded rows. */
public final class ScalarGemm {
    /** Each thread gets one of its own. */
    public interface Visitor {
        void visit(long row, long column, Row a, Row b);
    }

    private static final int MOST_ROWS_HELD = 32;
    private static final int COLUMNS_PER_TASK = 64;

    private ScalarGemm() {}

    /** Computes each element by the {@link Definition}. */
    public static void multiply(Product product, Workers workers, Tensor result) {
        forEach(product, workers, () -> {
            Definition definition = new Definition(product.schedule, product.a);
            return (row, column, a, b) -> {
                double element = definition.element(a, b, product.start(row, column), product.bias(column));
                Packing.write(result, row, column, product.encode(element));
            };
        });
    }

    public static void forEach(Product product, Workers workers, Supplier<Visitor> visitors) {
        long fitInCache = (1L << 18) / (product.schedule.gemm.k() + 1);
        int held = Math.clamp(Math.min(fitInCache, product.a.rows), 1, MOST_ROWS_HELD);
        long tasksPerStrip = Math.ceilDiv(product.b.rows, COLUMNS_PER_TASK);
        workers.run(Math.ceilDiv(product.a.rows, held) * tasksPerStrip, () -> {
            Visitor visitor = visitors.get();
            RowReader readerA = product.a.reader();
            RowReader readerB = product.b.reader();
            Row[] rowsA = new Row[held];
            Arrays.setAll(rowsA, i -> product.a.newRow());
            Row rowB = product.b.newRow();
            return task -> {
                long top = task / tasksPerStrip * held;
                long left = task % tasksPerStrip * COLUMNS_PER_TASK;
                int height = (int) Math.min(held, product.a.rows - top);
                for (int i = 0; i < height; i++) {
                    product.a.read(readerA, top + i, rowsA[i]);
                }
                for (long column = left; column < Math.min(left + COLUMNS_PER_TASK, product.b.rows); column++) {
                    product.b.read(readerB, column, rowB);
                    for (int i = 0; i < height; i++) {
                        visitor.visit(top + i, column, rowsA[i], rowB);
                    }
                }
            };
        });
    }
}
