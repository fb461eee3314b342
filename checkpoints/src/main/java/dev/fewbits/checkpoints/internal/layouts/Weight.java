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
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One tensor as a layout finds it: plain values, or codes together with their scales. Nothing is read until it is asked for. */
public final class Weight {
    private final String name;
    private final long[] shape;
    private final long[] codesShape;
    private final List<StoredTensor> parts;
    private final @Nullable Scheme scheme;
    private final @Nullable Function<SegmentAllocator, QuantizedTensor> loader;
    private final @Nullable String problem;

    private Weight(
            String name,
            long[] shape,
            long[] codesShape,
            List<StoredTensor> parts,
            @Nullable Scheme scheme,
            @Nullable Function<SegmentAllocator, QuantizedTensor> loader,
            @Nullable String problem) {
        this.name = name;
        this.shape = shape;
        this.codesShape = codesShape;
        this.parts = List.copyOf(parts);
        this.scheme = scheme;
        this.loader = loader;
        this.problem = problem;
    }

    public static Weight plain(StoredTensor stored) {
        return new Weight(stored.name(), stored.shape(), stored.shape(), List.of(stored), null, null, null);
    }

    /** The first of the parts holds the codes. */
    public static Weight ofCodes(
            String name,
            long[] shape,
            Scheme scheme,
            List<StoredTensor> parts,
            Function<SegmentAllocator, QuantizedTensor> loader) {
        return new Weight(name, shape, shape, parts, scheme, loader, null);
    }

    /** A quantized tensor whose parts are missing or do not fit. It is kept so that an audit can go on. */
    static Weight broken(String name, List<StoredTensor> parts, BadInputException cause) {
        long[] shape = parts.getFirst().shape();
        return new Weight(name, shape, shape, parts, null, null, cause.getMessage());
    }

    public String name() {
        return name;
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
        return new Weight(name, ownShape, codesShape, parts, scheme, loader, problem);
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

    public Optional<Scheme> scheme() {
        return Optional.ofNullable(scheme);
    }

    public Optional<Format> format() {
        return scheme != null ? Optional.of(scheme.format()) : main().format();
    }

    public String type() {
        if (scheme != null) {
            return scheme.toString();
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
            throw unreadable(e.getMessage());
        }
    }

    /** As {@link #quantized}, with the bare cause as the refusal. */
    public QuantizedTensor load(SegmentAllocator memory) {
        if (loader == null) {
            throw new BadInputException(String.valueOf(problem));
        }
        return loader.apply(memory);
    }

    public StoredTensor main() {
        return parts.getFirst();
    }

    public List<StoredTensor> parts() {
        return parts;
    }

    public boolean hasGroupIndex() {
        try (Scratch memory = new Scratch()) {
            return parts.size() > 2 && quantized(memory).scales().groupIndex().isPresent();
        }
    }

    public void requireReadable() {
        if (problem != null) {
            throw unreadable(problem);
        }
    }

    private BadInputException unreadable(@Nullable String cause) {
        return new BadInputException("cannot read '" + name + "' in " + main().file() + ": " + cause
                + ". Check the download and its config; 'fewbits audit' lists every fault");
    }

    @Override
    public String toString() {
        return name + " " + type() + " " + Arrays.toString(shape);
    }
}
