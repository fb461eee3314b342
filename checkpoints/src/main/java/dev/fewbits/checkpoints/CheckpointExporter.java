package dev.fewbits.checkpoints;

import dev.fewbits.checkpoints.internal.export.Fitting;
import dev.fewbits.checkpoints.internal.export.GivenCodes;
import dev.fewbits.checkpoints.internal.export.NearbySchemes;
import dev.fewbits.checkpoints.internal.export.Placed;
import dev.fewbits.checkpoints.internal.layouts.Layouts;
import dev.fewbits.checkpoints.internal.writers.LayoutWriter;
import dev.fewbits.checkpoints.internal.writers.Loader;
import dev.fewbits.checkpoints.model.Role;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Plans a model's way into a layout that serving stacks load, and refuses a plan whose result would not load. Tensors of
 * the source that are quantized already keep their codes.
 *
 * {@snippet :
 * CheckpointExporter.of("compressed-tensors", false).plan(source, schemes).write(backend, destination, Progress.NONE);
 * }
 */
public final class CheckpointExporter {
    private final LayoutWriter writer;
    private final Loader loader;

    private CheckpointExporter(LayoutWriter writer, Loader loader) {
        this.writer = writer;
        this.loader = loader;
    }

    /**
     * An exporter to a layout such as {@code compressed-tensors}, whose results transformers loads.
     *
     * @param dynamicActivations whether the config asks loaders to quantize activations too, as they arrive
     */
    public static CheckpointExporter of(String layout, boolean dynamicActivations) {
        LayoutWriter writer = Layouts.writer(layout, dynamicActivations);
        return new CheckpointExporter(writer, writer.loaders().getFirst());
    }

    /** Holds the results to another loader, such as {@code vllm}, so that the first one may no longer take them. */
    public CheckpointExporter forLoader(String name) {
        return writer.loaders().stream()
                .filter(other -> other.name().equalsIgnoreCase(name))
                .findFirst()
                .map(other -> new CheckpointExporter(writer, other))
                .orElseThrow(() -> new BadInputException("unknown loader '" + name + "': this layout has "
                        + writer.loaders().stream().map(Loader::name).toList()));
    }

    /** Also asks loaders to quantize each layer's inputs under a stored scale, which {@link Export#calibrated} supplies. */
    public CheckpointExporter withStaticActivations() {
        return through(writer.withStaticInputs());
    }

    /** Also declares a quantized KV cache, whose scales {@link Export#calibrated} supplies. */
    public CheckpointExporter withCacheScheme(Scheme scheme) {
        if (!scheme.equals(Scheme.parse("e4m3fn/tensor"))) {
            throw new BadInputException("servers keep a KV cache as e4m3fn/tensor, not as " + scheme);
        }
        return through(writer.withFp8Cache());
    }

    private CheckpointExporter through(LayoutWriter other) {
        return new CheckpointExporter(other, loader).forLoader(loader.name());
    }

    /**
     * The scheme in the form that the layout stores. compressed-tensors divides by NVFP4's tensor scale, for example.
     *
     * @throws BadInputException if the layout cannot hold it
     */
    public Scheme stored(Scheme scheme) {
        return writer.stored(scheme);
    }

    /** Whether the layout has a form for the scheme. */
    public boolean holds(Scheme scheme) {
        return attempt(() -> stored(scheme)).isPresent();
    }

    /** Whether the layout can hold a tensor in some scheme. */
    public boolean takes(Checkpoint source, Entry entry) {
        return fitting(source).obstacle(entry.weight()).isEmpty();
    }

    /** Why a tensor cannot be exported in a scheme, if it cannot. */
    public Optional<String> objection(Checkpoint source, Entry entry, Scheme scheme) {
        Fitting fitting = fitting(source);
        try {
            return fitting.obstacle(entry.weight()).or(() -> fitting.misfit(entry.weight(), stored(scheme)));
        } catch (BadInputException e) {
            return Optional.of(String.valueOf(e.getMessage()));
        }
    }

    /** A name that the tensor shares with all that need the same scheme as it has, as q, k and v do. */
    public String unit(Checkpoint source, Entry entry) {
        return fitting(source).unit(entry.weight());
    }

    private Fitting fitting(Checkpoint source) {
        return new Fitting(source.families(), writer, loader);
    }

    /**
     * Gives one scheme to as many of the wanted tensors as can take it.
     *
     * @throws BadInputException if it does not fit most of them, with the nearest scheme that does
     */
    public Export plan(Checkpoint source, List<Entry> wanted, Scheme scheme) {
        Scheme stored = stored(scheme);
        Map<String, String> obstacles = new LinkedHashMap<>();
        List<Entry> possible = new ArrayList<>();
        for (Entry entry : wanted) {
            Optional<String> obstacle = fitting(source).obstacle(entry.weight());
            Role role = source.model().of(entry.name()).role();
            if (obstacle.isPresent() && (role == Role.LINEAR || !role.isQuantizedByDefault())) {
                throw cannotExport(
                        entry.name(), obstacle.get(), role == Role.LINEAR ? "leave out --layout" : "leave it plain");
            }
            obstacle.ifPresentOrElse(why -> obstacles.put(entry.name(), why), () -> possible.add(entry));
        }
        try {
            return planWhatFits(source, possible, stored, obstacles);
        } catch (Misfit e) {
            throw new BadInputException(
                    "cannot export " + source.label() + " in " + scheme + ": " + e.getMessage()
                            + nearest(source, possible, scheme)
                                    .map(other -> ". The nearest scheme that fits is " + other)
                                    .orElse("")
                            + otherLoader(other -> other.planWhatFits(source, possible, stored, obstacles)),
                    e);
        }
    }

    private Export planWhatFits(Checkpoint source, List<Entry> possible, Scheme scheme, Map<String, String> obstacles) {
        Function<Entry, String> together =
                entry -> source.model().of(entry.name()).fusedGroup().orElse(entry.name());
        Map<String, String> misfits = new HashMap<>();
        possible.forEach(entry -> fitting(source)
                .misfit(entry.weight(), scheme)
                .ifPresent(why -> misfits.putIfAbsent(together.apply(entry), why)));
        Map<String, String> leftPlain = new LinkedHashMap<>();
        Map<String, Scheme> schemes = new HashMap<>();
        long layers = 0;
        long unfit = 0;
        for (Entry entry : possible) {
            int count = Math.max(1, source.model().expertsIn(entry.name()).size());
            String why = misfits.get(together.apply(entry));
            layers += count;
            if (why == null) {
                schemes.put(entry.name(), scheme);
            } else {
                leftPlain.put(entry.name(), why);
                unfit += count;
            }
        }
        if (2 * unfit > layers) {
            Map.Entry<String, String> first = leftPlain.entrySet().iterator().next();
            throw new Misfit("it does not fit " + unfit + " of the " + layers + " layers, such as '" + first.getKey()
                    + "' (" + first.getValue() + ")");
        }
        leftPlain.putAll(obstacles);
        return assemble(source, schemes, Map.of(), leftPlain);
    }

    private Optional<Scheme> nearest(Checkpoint source, List<Entry> possible, Scheme scheme) {
        return NearbySchemes.of(scheme)
                .flatMap(other -> attempt(() -> planWhatFits(source, possible, stored(other), Map.of()))
                        .map(export -> Map.entry(other, export.leftPlain().size()))
                        .stream())
                .min(Map.Entry.comparingByValue())
                .map(Map.Entry::getKey);
    }

    private String otherLoader(Function<CheckpointExporter, Export> planning) {
        return writer.loaders().stream()
                .filter(other -> attempt(() -> planning.apply(new CheckpointExporter(writer, other)))
                        .isPresent())
                .findFirst()
                .map(other -> ". To write it for " + other.name() + " alone, add --loader "
                        + other.name().toLowerCase(Locale.ROOT))
                .orElse("");
    }

    private static <T> Optional<T> attempt(Supplier<T> planning) {
        try {
            return Optional.of(planning.get());
        } catch (BadInputException e) {
            return Optional.empty();
        }
    }

    /**
     * Gives each named tensor its scheme.
     *
     * @throws BadInputException if one of them cannot take it
     */
    public Export plan(Checkpoint source, Map<String, Scheme> schemes) {
        return planAll(source, schemes, Map.of());
    }

    /**
     * Puts codes that were found elsewhere, as by GPTQ, in the place of the named tensors.
     *
     * @throws BadInputException if the layout cannot hold one of them as it is
     */
    public Export planQuantized(Checkpoint source, Map<String, QuantizedTensor> tensors) {
        return planAll(source, Map.of(), tensors);
    }

    private Export planAll(Checkpoint source, Map<String, Scheme> schemes, Map<String, QuantizedTensor> given) {
        schemes.keySet().forEach(source::entry);
        given.keySet().forEach(source::entry);
        try {
            return assemble(source, schemes, given, Map.of());
        } catch (Misfit e) {
            throw new BadInputException(
                    "cannot export " + source.label() + ": " + e.getMessage()
                            + otherLoader(other -> other.assemble(source, schemes, given, Map.of())),
                    e);
        }
    }

    private Export assemble(
            Checkpoint source,
            Map<String, Scheme> schemes,
            Map<String, QuantizedTensor> given,
            Map<String, String> leftPlain) {
        Fitting fitting = fitting(source);
        List<Placed> placed = new ArrayList<>();
        for (Entry entry : source.entries()) {
            Optional<GivenCodes> codes = GivenCodes.of(entry.weight(), given.get(entry.name()), fitting);
            Optional<Scheme> asked =
                    codes.map(GivenCodes::scheme).or(() -> Optional.ofNullable(schemes.get(entry.name())));
            Optional<String> objection = asked.flatMap(scheme -> objection(source, entry, scheme));
            if (objection.isPresent()) {
                throw new Misfit("'" + entry.name() + "' cannot be " + asked.get() + " (" + objection.get() + ")");
            }
            codes.ifPresent(GivenCodes::requireStorable);
            placed.addAll(fitting.place(entry.weight(), asked.map(this::stored), codes.map(GivenCodes::loader)));
        }
        Export export = new Export(source, fitting, placed, leftPlain, Map.of());
        List<Scheme> used = export.layers().stream()
                .flatMap(layer -> layer.scheme().stream())
                .distinct()
                .toList();
        if (used.isEmpty()) {
            throw new BadInputException("there is nothing to export in " + source.label()
                    + leftPlain.entrySet().stream()
                            .findFirst()
                            .map(first -> ": '" + first.getKey() + "' is " + first.getValue())
                            .orElse(""));
        }
        if (!writer.mixesSchemes()
                && used.stream().map(Scheme::granularity).distinct().count() > 1) {
            throw new Misfit("the layout has one scheme for all layers, and these are " + used);
        }
        fitting.conflict(export.layers()).ifPresent(why -> {
            throw new Misfit(why);
        });
        return export;
    }

    private static BadInputException cannotExport(String tensor, String obstacle, String cure) {
        return new BadInputException("cannot export '" + tensor + "': it is " + obstacle + ": " + cure);
    }

    /** A refusal that another scheme or another loader might not meet. */
    private static final class Misfit extends BadInputException {
        private static final long serialVersionUID = 1L;

        Misfit(String message) {
            super(message);
        }
    }
}
