package dev.fewbits.explain;

import dev.fewbits.internal.Shapes;
import dev.fewbits.internal.judge.Words;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * Where and by how much an output departs from the right one, seen as a matrix of its rows. An element is bad if it
 * is beyond its own bound. Sums leave out the elements that are not finite on either side.
 */
public final class ErrorMap {
    /** An element by its row-major index. */
    public record Element(long index, double expected, double actual) {}

    /**
     * A rectangle of the map.
     *
     * @param relativeError the root of the squared error over the squared right values; infinite if a bad element is
     *     not finite
     */
    public record Tile(int row, int column, int rows, int columns, long bad, double relativeError) {}

    private static final int MOST_TILES_A_SIDE = 64;

    private final long[] shape;
    private final int rows;
    private final int columns;
    private final int rowShift;
    private final int columnShift;
    private final int tilesAcross;
    private final long[] badInTile;
    private final double[] signalInTile;
    private final double[] noiseInTile;
    private final BitSet badRows = new BitSet();
    private final BitSet badColumns = new BitSet();
    private Element firstBad = new Element(Long.MAX_VALUE, 0, 0);
    private long bad;
    private long nonFinite;
    private long finite;
    private double signal;
    private double noise;
    private double overlap;
    private double drift;
    private double maxAbsError;

    ErrorMap(long[] shape) {
        this.shape = shape.clone();
        rows = Math.toIntExact(Shapes.rows(shape));
        columns = Math.toIntExact(Shapes.columns(shape));
        rowShift = shift(rows, MOST_TILES_A_SIDE / 2);
        columnShift = shift(columns, MOST_TILES_A_SIDE);
        tilesAcross = Math.ceilDiv(columns, 1 << columnShift);
        badInTile = new long[Math.ceilDiv(rows, 1 << rowShift) * tilesAcross];
        signalInTile = new double[badInTile.length];
        noiseInTile = new double[badInTile.length];
    }

    private static int shift(int length, int mostTiles) {
        return Integer.SIZE - Integer.numberOfLeadingZeros(Math.max(Math.ceilDiv(length, mostTiles) - 1, 0));
    }

    void add(int row, int column, double expected, double actual, boolean isBad) {
        int tile = (row >> rowShift) * tilesAcross + (column >> columnShift);
        double error = actual - expected;
        if (Double.isFinite(error)) {
            finite++;
            signal += expected * expected;
            noise += error * error;
            overlap += expected * actual;
            drift += error;
            maxAbsError = Math.max(maxAbsError, Math.abs(error));
            signalInTile[tile] += expected * expected;
            noiseInTile[tile] += error * error;
        } else if (isBad) {
            noiseInTile[tile] = Double.POSITIVE_INFINITY;
            nonFinite += Double.isFinite(actual) ? 0 : 1;
        }
        if (isBad) {
            bad++;
            badInTile[tile]++;
            badRows.set(row);
            badColumns.set(column);
            long index = (long) row * columns + column;
            if (index < firstBad.index) {
                firstBad = new Element(index, expected, actual);
            }
        }
    }

    /** Takes back every judgement, for an output that a chip's replay has cleared. */
    ErrorMap acquitted() {
        bad = 0;
        nonFinite = 0;
        Arrays.fill(badInTile, 0);
        badRows.clear();
        badColumns.clear();
        return this;
    }

    public long elements() {
        return (long) rows * columns;
    }

    public long bad() {
        return bad;
    }

    /** The bad elements that are NaN or infinite. */
    public long nonFinite() {
        return nonFinite;
    }

    public Optional<Element> firstBad() {
        return bad == 0 ? Optional.empty() : Optional.of(firstBad);
    }

    /** The factor on the right values that comes closest to the output, by least squares. NaN if they are all zero. */
    public double gain() {
        return overlap / signal;
    }

    /** The mean of output less right value. */
    public double bias() {
        return drift / (double) finite;
    }

    public double sqnrDb() {
        return noise == 0 && finite > 0 ? Double.POSITIVE_INFINITY : 10 * Math.log10(signal / noise);
    }

    public double maxAbsError() {
        return maxAbsError;
    }

    /** The rows that hold a bad element, in words. */
    public String rowPattern() {
        return Stretches.describe(badRows, rows, "row");
    }

    /** The columns that hold a bad element, in words. */
    public String columnPattern() {
        return Stretches.describe(badColumns, columns, "column");
    }

    /** The tiles that hold a bad element, in words. */
    public String tilePattern() {
        List<Tile> all = tiles().stream().flatMap(List::stream).toList();
        long touched = all.stream().filter(tile -> tile.bad > 0).count();
        long full = all.stream()
                .filter(tile -> tile.bad == (long) tile.rows * tile.columns)
                .count();
        return Words.share(touched, all.size(), "tile") + " of " + (1 << rowShift) + "x" + (1 << columnShift) + ", "
                + Words.grouped(full) + " of them throughout";
    }

    /** Up to 32 rows of up to 64 tiles, whose sides are powers of two except at the edges. */
    public List<List<Tile>> tiles() {
        List<List<Tile>> grid = new ArrayList<>();
        for (int first = 0; first < badInTile.length; first += tilesAcross) {
            List<Tile> line = new ArrayList<>();
            int row = (first / tilesAcross) << rowShift;
            for (int tile = first; tile < first + tilesAcross; tile++) {
                int column = (tile - first) << columnShift;
                line.add(new Tile(
                        row,
                        column,
                        Math.min(1 << rowShift, rows - row),
                        Math.min(1 << columnShift, columns - column),
                        badInTile[tile],
                        noiseInTile[tile] == 0 ? 0 : Math.sqrt(noiseInTile[tile] / signalInTile[tile])));
            }
            grid.add(List.copyOf(line));
        }
        return List.copyOf(grid);
    }

    @Override
    public String toString() {
        if (bad == 0) {
            return "No element is beyond its bound" + figures();
        }
        return "Bad: " + Words.share(bad, elements(), "element")
                + (nonFinite == 0 ? "" : ", " + Words.grouped(nonFinite) + " of them not finite") + "; the first, at "
                + Shapes.describeIndex(shape, firstBad.index) + ", is " + Words.number(firstBad.actual) + " for "
                + Words.number(firstBad.expected)
                + figures()
                + "\nIn " + rowPattern() + "\nIn " + columnPattern() + "\nIn " + tilePattern();
    }

    private String figures() {
        return finite == 0
                ? ""
                : "\nGain " + Words.number(gain()) + ", bias " + Words.number(bias()) + ", SQNR "
                        + String.format(Locale.ROOT, "%.1f", sqnrDb()) + " dB";
    }
}
