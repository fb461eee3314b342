package dev.fewbits.models.analysis;

import dev.fewbits.backend.Backend;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.CheckpointExporter;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.Progress;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.work.Workers;
import dev.fewbits.models.Plan;
import dev.fewbits.models.Skipped;
import dev.fewbits.models.TensorSelection;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.Sweep;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.concurrent.ConcurrentSkipListMap;

/**
 * Makes an {@link Analysis}, with as many tensors at a time as keep the backend busy.
 *
 * {@snippet :
 * Analysis analysis = Analyzer.of(List.of("mxfp4", "int8/row"), backend).run(source, TensorFilter.USUAL.select(source), Progress.NONE);
 * }
 */
public final class Analyzer {
    /** The schemes that are compared unless others are named. */
    public static final List<String> USUAL_SCHEMES =
            List.of("e4m3fn/row", "int8/row", "mxfp8", "mxfp6-e2m3", "nvfp4", "mxfp4", "int4/group=128");

    private final List<String> names;
    private final List<Scheme> schemes;
    private final Backend backend;
    private final boolean predicts;
    private final Optional<LayerOutputs> outputs;
    private final Optional<CheckpointExporter> exporter;

    private Analyzer(
            List<String> names,
            Backend backend,
            boolean predicts,
            Optional<LayerOutputs> outputs,
            Optional<CheckpointExporter> exporter) {
        this.names = List.copyOf(names);
        this.backend = backend;
        this.predicts = predicts;
        this.outputs = outputs;
        this.exporter = exporter;
        schemes = names.stream().map(Plan::dynamicScheme).toList();
        if (schemes.isEmpty()) {
            throw new BadInputException("--schemes names no scheme: 'fewbits schemes' lists some");
        }
    }

    public static Analyzer of(List<String> schemes, Backend backend) {
        return new Analyzer(schemes, backend, false, Optional.empty(), Optional.empty());
    }

    public List<Scheme> schemes() {
        return schemes;
    }

    /** Also gives the SQNR that each tensor's distribution predicts. */
    public Analyzer withPredictions() {
        return new Analyzer(names, backend, true, outputs, exporter);
    }

    /** Also lists these errors of the layers' outputs, which were measured under the same schemes. */
    public Analyzer with(LayerOutputs measured) {
        return new Analyzer(names, backend, predicts, Optional.of(measured), exporter);
    }

    /** Forecasts and budgets are for this layout. */
    public Analyzer with(CheckpointExporter layout) {
        return new Analyzer(names, backend, predicts, outputs, Optional.of(layout));
    }

    /** Refuses a selection of which no tensor can be measured. */
    public Analysis run(Checkpoint source, TensorSelection selection, Progress progress) {
        Sweep alongRows = Sweep.of(schemes, backend);
        Sweep downColumns = Sweep.of(schemes.stream().map(Scheme::transposed).toList(), backend);
        List<Entry> entries = selection.measured();
        SortedMap<Integer, Analysis.Row> found = new ConcurrentSkipListMap<>();
        SortedMap<Integer, Skipped> refused = new ConcurrentSkipListMap<>();
        long total = entries.stream().mapToLong(Entry::size).sum();
        long[] begun = {0};
        Tensor[] tensors = entries.stream().map(Entry::tensor).toArray(Tensor[]::new);
        new Workers(backend.requestsAtOnce()).reaching(tensors).run(entries.size(), () -> number -> {
            Entry entry = entries.get(number);
            synchronized (begun) {
                progress.at(entry.name(), begun[0], total);
                begun[0] += entry.size();
            }
            Tensor matrix = selection.axis(entry).matrix(tensors[number]);
            try {
                found.put(
                        number,
                        new Analysis.Row(
                                entry,
                                matrix,
                                (selection.isTransposed(entry) ? downColumns : alongRows).measure(matrix),
                                Optional.empty(),
                                outputs.map(measured -> measured.of(entry)).orElse(List.of())));
            } catch (BadInputException e) {
                refused.put(number, new Skipped(entry.name(), String.valueOf(e.getMessage())));
            }
        });
        List<Analysis.Row> rows = List.copyOf(found.values());
        List<Skipped> skipped = new ArrayList<>(selection.skipped());
        skipped.addAll(refused.values());
        if (rows.isEmpty()) {
            throw Skipped.nothingLeft("analyze", source, skipped);
        }
        List<Optional<Forecast>> forecasts = schemes.stream()
                .map(scheme -> Forecast.of(source, selection, scheme, exporter))
                .toList();
        Analysis measured = new Analysis(source, names, schemes, selection, rows, skipped, forecasts, exporter);
        return predicts ? measured.withPredictions() : measured;
    }
}
