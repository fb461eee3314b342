package dev.fewbits.cli;

import dev.fewbits.backend.Backend;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.CheckpointExporter;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.Progress;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.Measurement;
import dev.fewbits.sqnr.Sweep;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Makes an {@link Analysis}, one tensor at a time. */
record Analyzer(
        List<String> names,
        List<Scheme> schemes,
        Backend backend,
        boolean predicts,
        @Nullable Activations activations,
        Optional<CheckpointExporter> exporter) {
    Analysis run(Checkpoint source, Selection selection, Progress progress) {
        Sweep alongRows = Sweep.of(schemes, backend);
        Sweep downColumns = Sweep.of(schemes.stream().map(Scheme::transposed).toList(), backend);
        List<Analysis.Row> rows = new ArrayList<>();
        List<Skipped> skipped = new ArrayList<>(selection.skipped());
        long total = selection.measured().stream().mapToLong(Entry::size).sum();
        long done = 0;
        for (Entry entry : selection.measured()) {
            progress.at(entry.name(), done, total);
            done += entry.size();
            boolean transposed = selection.isTransposed(entry);
            Tensor matrix = selection.axis(entry).matrix(entry.tensor());
            List<Measurement> measurements;
            try {
                measurements = (transposed ? downColumns : alongRows).measure(matrix);
            } catch (BadInputException e) {
                skipped.add(new Skipped(entry.name(), String.valueOf(e.getMessage())));
                continue;
            }
            rows.add(new Analysis.Row(
                    entry,
                    matrix,
                    measurements,
                    Optional.empty(),
                    activations == null ? List.of() : activations.measure(entry, transposed, schemes)));
        }
        if (rows.isEmpty()) {
            throw Skipped.nothingLeft("analyze", source, skipped);
        }
        List<Optional<Forecast>> forecasts = schemes.stream()
                .map(scheme -> Forecast.of(source, selection, scheme, exporter))
                .toList();
        Analysis measured = new Analysis(source, names, schemes, selection, rows, skipped, forecasts);
        return predicts ? measured.withPredictions() : measured;
    }
}
