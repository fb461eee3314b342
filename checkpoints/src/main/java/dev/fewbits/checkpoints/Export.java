package dev.fewbits.checkpoints;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.checkpoints.internal.containers.Names;
import dev.fewbits.checkpoints.internal.containers.Slot;
import dev.fewbits.checkpoints.internal.export.Fitting;
import dev.fewbits.checkpoints.internal.export.Fusion;
import dev.fewbits.checkpoints.internal.export.Placed;
import dev.fewbits.checkpoints.internal.layouts.Weight;
import dev.fewbits.checkpoints.internal.writers.ExportedLayer;
import dev.fewbits.checkpoints.internal.writers.LayoutWriter;
import dev.fewbits.checkpoints.internal.writers.Loader;
import dev.fewbits.checkpoints.internal.writers.RangeScale;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A model as it will be written in another project's layout. {@link CheckpointExporter} has found that it loads. */
public final class Export {
    /**
     * What one program does with the result.
     *
     * @param detail what happens to the activations if it loads the result, and otherwise why it does not
     */
    public record Support(String loader, boolean loads, String detail) {}

    private final Checkpoint source;
    private final Fitting fitting;
    private final List<Placed> placed;
    private final Map<String, String> leftPlain;
    private final Map<String, Float> ranges;

    Export(
            Checkpoint source,
            Fitting fitting,
            List<Placed> placed,
            Map<String, String> leftPlain,
            Map<String, Float> ranges) {
        this.ranges = ranges;
        this.source = source;
        this.fitting = fitting;
        this.placed = placed;
        this.leftPlain = leftPlain;
    }

    List<ExportedLayer> layers() {
        return placed.stream().map(Placed::layer).toList();
    }

    /** The source's tensors that the result holds as codes. */
    public List<String> quantized() {
        return placed.stream()
                .filter(one -> one.layer().scheme().isPresent())
                .map(one -> one.source().name())
                .distinct()
                .toList();
    }

    /** The scheme of each tensor that it quantizes, as the layout stores it and as it applies to the source's axes. */
    public Map<String, Scheme> schemes() {
        Map<String, Scheme> schemes = new LinkedHashMap<>();
        for (Placed one : placed) {
            String name = one.source().name();
            one.layer()
                    .scheme()
                    .filter(_ -> one.codes().isEmpty())
                    .ifPresent(scheme -> schemes.put(
                            name, source.model().of(name).inputAxis().orient(scheme)));
        }
        return schemes;
    }

    /** Whether it stores scales of activations, so that only a {@link #calibrated} one can be written. */
    public boolean needsRanges() {
        return !fitting.writer().rangeScales(layers()).isEmpty();
    }

    /**
     * With what running the model has found.
     *
     * @param codes for any of the tensors, in the scheme that {@link #schemes} gives it
     * @param largest magnitudes: of a layer's inputs under its weight's name, and of keys and values as {@code ATTENTION.k} and {@code ATTENTION.v}
     */
    public Export calibrated(Map<String, QuantizedTensor> codes, Map<String, Float> largest) {
        List<Placed> filled = placed.stream()
                .map(one -> Optional.ofNullable(codes.get(one.source().name()))
                        .map(found -> new Placed(one.layer(), one.source(), one.part(), Optional.of(_ -> found)))
                        .orElse(one))
                .toList();
        return new Export(source, fitting, filled, leftPlain, largest);
    }

    /** The tensors that were wanted but stay plain, each with the reason. */
    public Map<String, String> leftPlain() {
        return Collections.unmodifiableMap(leftPlain);
    }

    /** An answer for each program that reads the layout. */
    public List<Support> support() {
        List<ExportedLayer> layers = layers();
        return fitting.writer().loaders().stream()
                .map(loader -> fitting.objection(loader, layers)
                        .map(why -> new Support(loader.name(), false, why))
                        .orElseGet(() -> new Support(loader.name(), true, activations(loader, layers))))
                .toList();
    }

    private static String activations(Loader loader, List<ExportedLayer> layers) {
        Map<String, Set<String>> schemesByFate = new LinkedHashMap<>();
        layers.stream()
                .flatMap(layer -> layer.scheme().stream())
                .distinct()
                .forEach(scheme -> schemesByFate
                        .computeIfAbsent(loader.activations(scheme), _ -> new TreeSet<>())
                        .add(scheme.toString()));
        return schemesByFate.entrySet().stream()
                .map(fate -> "activations "
                        + (schemesByFate.size() > 1 ? "of " + String.join(", ", fate.getValue()) + " layers " : "")
                        + fate.getKey())
                .collect(Collectors.joining("; "));
    }

    /** The bytes of tensor data that {@link #write} writes. */
    public long bytes() {
        return writer(Backends.java()).bytes();
    }

    /** Quantizes the layers, copies the rest, and returns the bytes of tensor data written. */
    public long write(Backend backend, Destination destination, Progress progress) {
        return writer(backend).write(destination, progress);
    }

    private CheckpointWriter writer(Backend backend) {
        LayoutWriter layout = fitting.writer();
        CheckpointWriter writer = new CheckpointWriter(
                source, source.contents().config.withQuantization(layout.settings(fitting.model(), layers())));
        Map<Weight, List<Placed>> bySource = placed.stream().collect(Collectors.groupingBy(Placed::source));
        IdentityHashMap<Placed, Fusion> byFirstMember = new IdentityHashMap<>();
        Fusion.of(placed).forEach(fusion -> byFirstMember.put(fusion.members().getFirst(), fusion));
        for (Entry entry : source.entries()) {
            List<Placed> layers = bySource.getOrDefault(entry.weight(), List.of());
            if (layers.stream()
                    .allMatch(
                            one -> one.part().isEmpty() && one.layer().scheme().isEmpty())) {
                writer.copy(entry.main());
                continue;
            }
            for (Placed one : layers) {
                Fusion fusion = byFirstMember.get(one);
                if (fusion != null) {
                    writer.planTensors(
                            entry.main().file(),
                            fusion.members().stream()
                                    .map(Placed::layer)
                                    .flatMap(this::slots)
                                    .toList(),
                            Map.of(),
                            memory -> fusion.quantize(backend, memory).stream()
                                    .flatMap(codes -> layout.parts(codes, memory).stream())
                                    .toList());
                } else if (one.layer().scheme().isEmpty()) {
                    Slot slot = Slot.of(
                            one.layer().name(),
                            entry.tensor().format(),
                            one.layer().shape());
                    writer.planTensors(entry.main().file(), List.of(slot), Map.of(), _ -> List.of(one.values()));
                }
            }
        }
        for (RangeScale scale : layout.rangeScales(layers())) {
            writer.planTensors(
                    source.entries().getLast().main().file(),
                    List.of(Slot.of(scale.tensor(), Formats.F32, 1)),
                    Map.of(),
                    _ -> List.of(scale.from(ranges)));
        }
        return writer;
    }

    private Stream<Slot> slots(ExportedLayer layer) {
        return fitting
                .writer()
                .slots(Names.prefixOf(layer.name()), layer.scheme().orElseThrow(), layer.shape())
                .stream();
    }
}
