package dev.fewbits.cli;

import dev.fewbits.backend.Backend;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.Progress;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.Measurement;
import dev.fewbits.sqnr.Sweep;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * What each scheme costs on each tensor.
 *
 * @param rows the tensors that could be measured
 */
record Analysis(String source, List<Scheme> schemes, Selection selection, List<Row> rows, List<Skipped> skipped) {
    /** One tensor's measurements, in the order of the schemes. */
    record Row(Entry entry, List<Measurement> measurements) {
        double sqnrDb(int scheme) {
            return measurements.get(scheme).errors().sqnrDb();
        }
    }

    static Analysis of(
            Checkpoint source, Selection selection, List<Scheme> schemes, Backend backend, Progress progress) {
        Sweep plain = Sweep.of(schemes, backend);
        Sweep transposed = Sweep.of(schemes.stream().map(Scheme::transposed).toList(), backend);
        List<Row> rows = new ArrayList<>();
        List<Skipped> skipped = new ArrayList<>(selection.skipped());
        long total = selection.weights();
        long done = 0;
        for (Entry entry : selection.chosen()) {
            progress.at(entry.name(), done, total);
            try {
                rows.add(new Row(entry, (selection.isTransposed(entry) ? transposed : plain).measure(entry.tensor())));
            } catch (BadInputException e) {
                skipped.add(new Skipped(entry.name(), String.valueOf(e.getMessage())));
            }
            done += entry.size();
        }
        if (rows.isEmpty()) {
            throw Skipped.nothingLeft("analyze", source, skipped);
        }
        return new Analysis(source.label(), schemes, selection, rows, skipped);
    }

    /** One scheme over all tensors together. */
    Measurement overall(int scheme) {
        return rows.stream()
                .map(row -> row.measurements.get(scheme))
                .reduce(Measurement::merge)
                .orElseThrow();
    }

    /** The tensors from the lowest SQNR under one scheme up. An undefined SQNR is the worst. */
    List<Row> worstFirst(int scheme) {
        record Ranked(Row row, double sqnrDb) {}
        return rows.stream()
                .map(row -> new Ranked(
                        row, Double.isNaN(row.sqnrDb(scheme)) ? Double.NEGATIVE_INFINITY : row.sqnrDb(scheme)))
                .sorted(Comparator.comparingDouble(Ranked::sqnrDb))
                .map(Ranked::row)
                .toList();
    }
}
