package dev.fewbits.internal.gemm;

import dev.fewbits.internal.cpu.RowReader;
import org.jspecify.annotations.Nullable;

/** Computes single elements of a product by the {@link Definition}. An instance belongs to one thread. */
public final class Sampler {
    private final Product product;
    private final Definition definition;
    private final LastRow a;
    private final LastRow b;

    public Sampler(Product product) {
        this.product = product;
        definition = new Definition(product.schedule, product.a);
        a = new LastRow(product.a);
        b = new LastRow(product.b);
    }

    /** The element's code in the output format. */
    public long code(long row, long column) {
        return product.encode(
                definition.element(a.get(row), b.get(column), product.start(row, column), product.bias(column)));
    }

    private static final class LastRow {
        private final Side side;
        private @Nullable RowReader reader;
        private @Nullable Row row;
        private long number = -1;

        LastRow(Side side) {
            this.side = side;
        }

        Row get(long wanted) {
            if (reader == null || row == null) {
                reader = side.reader();
                row = side.newRow();
            }
            if (number != wanted) {
                side.read(reader, wanted, row);
                number = wanted;
            }
            return row;
        }
    }
}
