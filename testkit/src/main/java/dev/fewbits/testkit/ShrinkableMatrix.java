package dev.fewbits.testkit;

import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.RandomGenerator;
import net.jqwik.api.Shrinkable;
import net.jqwik.api.ShrinkingDistance;

/** A matrix that keeps its values while it loses any row or column. With a flat-mapped shape they would be drawn anew. */
final class ShrinkableMatrix implements Shrinkable<Tensor> {
    private final List<Shrinkable<Float>> cells;
    private final int rows;
    private final int columns;

    private ShrinkableMatrix(List<Shrinkable<Float>> cells, int rows, int columns) {
        this.cells = cells;
        this.rows = rows;
        this.columns = columns;
    }

    static Shrinkable<Tensor> draw(RandomGenerator<Float> values, int rows, int columns, Random random) {
        return new ShrinkableMatrix(
                Stream.generate(() -> values.next(random))
                        .limit((long) rows * columns)
                        .toList(),
                rows,
                columns);
    }

    @Override
    public Tensor value() {
        float[] values = new float[cells.size()];
        for (int i = 0; i < values.length; i++) {
            values[i] = cells.get(i).value();
        }
        return Tensor.of(values, rows, columns);
    }

    @Override
    public Stream<Shrinkable<Tensor>> shrink() {
        Stream<Shrinkable<Tensor>> fewerRows =
                cuts(rows).map(cut -> keeping(i -> !cut.holds(i / columns), rows - cut.length(), columns));
        Stream<Shrinkable<Tensor>> fewerColumns =
                cuts(columns).map(cut -> keeping(i -> !cut.holds(i % columns), rows, columns - cut.length()));
        Stream<Shrinkable<Tensor>> simplerValues = IntStream.range(0, cells.size())
                .boxed()
                .flatMap(i -> cells.get(i).shrink().map(simpler -> with(i, simpler)));
        return Stream.concat(Stream.concat(fewerRows, fewerColumns), simplerValues);
    }

    private record Cut(int from, int length) {
        boolean holds(int position) {
            return position >= from && position < from + length;
        }
    }

    /** Halves, then quarters, and so on down to single positions. */
    private static Stream<Cut> cuts(int positions) {
        return Stream.iterate(positions / 2, length -> length > 0, length -> length / 2)
                .flatMap(length -> IntStream.range(0, positions / length).mapToObj(i -> new Cut(i * length, length)));
    }

    private Shrinkable<Tensor> keeping(IntPredicate kept, int newRows, int newColumns) {
        return new ShrinkableMatrix(
                IntStream.range(0, cells.size())
                        .filter(kept)
                        .mapToObj(cells::get)
                        .toList(),
                newRows,
                newColumns);
    }

    private Shrinkable<Tensor> with(int index, Shrinkable<Float> cell) {
        List<Shrinkable<Float>> changed = new ArrayList<>(cells);
        changed.set(index, cell);
        return new ShrinkableMatrix(changed, rows, columns);
    }

    @Override
    public ShrinkingDistance distance() {
        return ShrinkingDistance.forCollection(cells);
    }
}
