package dev.fewbits.checkpoints.internal.layouts;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Quantize;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.internal.files.Scratch;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One tensor as a layout finds it: plain values, or codes together with their scales. Nothing is read until it is asked for. */
public final class Weight {
    private final String name;
    private final long[] shape;
    private long[] codesShape;
    private final List<StoredTensor> parts;
    private @Nullable Scheme scheme;
    private @Nullable Scheme storedScheme;
    private @Nullable Function<SegmentAllocator, QuantizedTensor> loader;
    private @Nullable BadInputException problem;
    private @Nullable NotReadException doubt;
    private Map<String, StoredTensor> activationParts = Map.of();

    private Weight(String name, long[] shape, List<StoredTensor> parts) {
        this.name = name;
        this.shape = shape;
        codesShape = shape;
        this.parts = List.copyOf(parts);
    }

    public static Weight plain(StoredTensor stored) {
        return new Weight(stored.name(), stored.shape(), List.of(stored));
    }

    /** The first of the parts holds the codes, and the second the scales. */
    public static Weight ofCodes(
            String name,
            long[] shape,
            Scheme scheme,
            List<StoredTensor> parts,
            Function<SegmentAllocator, QuantizedTensor> loader) {
        Weight weight = new Weight(name, shape, parts);
        weight.scheme = scheme;
        weight.storedScheme = scheme;
        weight.loader = loader;
        return weight;
    }

    /** A quantized tensor that is damaged, or that fewbits does not read. It is kept so that the others can be used. */
    static Weight broken(String name, List<StoredTensor> parts, BadInputException cause) {
        Weight weight = new Weight(name, parts.getFirst().shape(), parts);
        weight.problem = cause;
        return weight;
    }

    /** Names the parts that belong to the layer's activations, while the weight is being made. */
    Weight withActivationParts(Map<String, StoredTensor> byPart) {
        activationParts = Map.copyOf(byPart);
        return this;
    }

    /** Names the scheme of the file, where the scales are given in another form than they are stored in. */
    Weight storedAs(Scheme inFile) {
        storedScheme = inFile;
        return this;
    }

    Weight unread(String found) {
        return broken(name, parts, new NotReadException(found));
    }

    /** Plain codes that may have a scale somewhere: they can be taken as codes, but not as values. */
    Weight doubted(String found) {
        Weight weight = plain(main());
        weight.doubt = new NotReadException(found);
        return weight;
    }

    public String name() {
        return name;
    }

    /** The name that a config has for its layer. */
    public String module() {
        return name.endsWith(".weight") ? name.substring(0, name.length() - ".weight".length()) : name;
    }

    public long[] shape() {
        return shape.clone();
    }

    /** The shape of the codes, which for a convolution is that of its matrix. */
    public long[] codesShape() {
        return codesShape.clone();
    }

    /** The same codes, as the matrix of a convolution of this shape. */
    Weight unflattened(long[] ownShape) {
        Weight weight = ofCodes(name, ownShape, Objects.requireNonNull(scheme), parts, Objects.requireNonNull(loader));
        weight.codesShape = codesShape;
        return weight;
    }

    /** Quantizes some or all of its values. A refusal names the tensor. */
    public QuantizedTensor quantize(Tensor values, Scheme target, Backend backend, SegmentAllocator memory) {
        try {
            return backend.run(Quantize.of(values, target), memory);
        } catch (BadInputException e) {
            throw new BadInputException("the tensor '" + name + "' in " + main().file() + ": " + e.getMessage(), e);
        }
    }

    public long storedBytes() {
        return parts.stream().mapToLong(part -> part.data().byteSize()).sum();
    }

    public boolean isQuantized() {
        return scheme != null || problem != null;
    }

    /** The scheme of what {@link #quantized} gives. */
    public Optional<Scheme> scheme() {
        return Optional.ofNullable(scheme);
    }

    /** The scheme that a kernel meets in the file. */
    public Optional<Scheme> storedScheme() {
        return Optional.ofNullable(storedScheme);
    }

    public Optional<Format> format() {
        return scheme != null ? Optional.of(scheme.format()) : main().format();
    }

    public String type() {
        if (storedScheme != null) {
            return storedScheme.toString();
        }
        return format().map(Format::name)
                .orElse(main().isUntyped() ? "unstated" : main().dtype().name().toLowerCase(Locale.ROOT));
    }

    public Tensor tensor() {
        requireReadable();
        if (isQuantized()) {
            throw new BadInputException(
                    "'" + name + "' in " + main().file() + " is quantized to " + scheme + ": dequantize it first");
        }
        return main().tensor();
    }

    public QuantizedTensor quantized(SegmentAllocator memory) {
        if (!isQuantized()) {
            throw new BadInputException(main() + " has no scales: quantize it first");
        }
        try {
            return load(memory);
        } catch (BadInputException e) {
            throw refusal(e);
        }
    }

    /** As {@link #quantized}, with the bare cause as the refusal. */
    public QuantizedTensor load(SegmentAllocator memory) {
        if (problem != null) {
            throw problem;
        }
        return Objects.requireNonNull(loader).apply(memory);
    }

    public StoredTensor main() {
        return parts.getFirst();
    }

    public List<StoredTensor> parts() {
        return parts;
    }

    /** The scales and zero points of the layer's activations, under names such as {@code input_scale}. */
    public Map<String, StoredTensor> activationParts() {
        return activationParts;
    }

    public boolean hasGroupIndex() {
        try (Scratch memory = new Scratch()) {
            return parts.size() > 2 && quantized(memory).scales().groupIndex().isPresent();
        }
    }

    /** Why it cannot be read, if its headers already show that. */
    public Optional<BadInputException> problem() {
        return Optional.ofNullable(problem);
    }

    public void requireReadable() {
        if (problem != null) {
            throw refusal(problem);
        }
    }

    /** Refuses what fewbits does not read, and codes that may not be the values. What is merely damaged passes. */
    public void requireUnderstood() {
        if (doubt != null) {
            throw new BadInputException(
                    "fewbits does not read the values of '" + name + "' in " + main().file() + ": " + doubt.getMessage()
                            + ". To take its codes with no scale, write " + main().file() + "#" + name + "::" + type(),
                    doubt);
        }
        if (problem instanceof NotReadException) {
            throw refusal(problem);
        }
    }

    private BadInputException refusal(BadInputException cause) {
        String subject = "'" + name + "' in " + main().file();
        return cause instanceof NotReadException unknown
                ? unknown.about(subject)
                : new BadInputException(
                        subject + " is corrupt: " + cause.getMessage()
                                + ". Check the download and its config; 'fewbits audit' lists every fault",
                        cause);
    }

    @Override
    public String toString() {
        return name + " " + type() + " " + Arrays.toString(shape);
    }
}
