package dev.fewbits.checkpoints;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.Shapes;
import dev.fewbits.internal.files.Scratch;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One tensor of a checkpoint as its user thinks of it: plain values, or codes together with their scales. Nothing is
 * read until it is asked for, and what is returned is valid until the checkpoint is closed.
 */
public final class Entry {
    private final String name;
    private final long[] shape;
    private final List<StoredTensor> parts;
    private final @Nullable Scheme scheme;
    private final @Nullable Function<SegmentAllocator, QuantizedTensor> loader;
    private final @Nullable String problem;

    private Entry(
            String name,
            long[] shape,
            List<StoredTensor> parts,
            @Nullable Scheme scheme,
            @Nullable Function<SegmentAllocator, QuantizedTensor> loader,
            @Nullable String problem) {
        this.name = name;
        this.shape = shape;
        this.parts = List.copyOf(parts);
        this.scheme = scheme;
        this.loader = loader;
        this.problem = problem;
    }

    static Entry plain(StoredTensor stored) {
        return new Entry(stored.name(), stored.shape(), List.of(stored), null, null, null);
    }

    /** The first of the parts holds the codes. */
    static Entry ofCodes(
            String name,
            long[] shape,
            Scheme scheme,
            List<StoredTensor> parts,
            Function<SegmentAllocator, QuantizedTensor> loader) {
        return new Entry(name, shape, parts, scheme, loader, null);
    }

    /** A quantized tensor whose parts are missing or do not fit. It is kept so that an audit can go on. */
    static Entry broken(String name, List<StoredTensor> parts, BadInputException cause) {
        return new Entry(name, parts.getFirst().shape(), parts, null, null, cause.getMessage());
    }

    /** For a quantized layer in another project's layout this is {@code LAYER.weight}. */
    public String name() {
        return name;
    }

    /** The shape of the values, whatever the packing. */
    public long[] shape() {
        return shape.clone();
    }

    /** The number of values. */
    public long size() {
        return Shapes.size(shape);
    }

    /** The bytes that it takes in its files, scales included. */
    public long storedBytes() {
        return parts.stream().mapToLong(part -> part.data().byteSize()).sum();
    }

    /** The tensors that it is stored as: each name with its dtype and shape. */
    public Map<String, String> storedAs() {
        Map<String, String> stored = new LinkedHashMap<>();
        parts.forEach(part -> stored.put(part.name(), part.slot().toString()));
        return stored;
    }

    /** Whether it has scales, so that {@link #quantized} reads it and {@link #tensor} does not. */
    public boolean isQuantized() {
        return scheme != null || problem != null;
    }

    public Optional<Scheme> scheme() {
        return Optional.ofNullable(scheme);
    }

    /** The format of the elements. It is empty for booleans, 64-bit integers and bytes of no stated format. */
    public Optional<Format> format() {
        return scheme != null ? Optional.of(scheme.format()) : main().format();
    }

    /** The scheme, the format, or failing those the stored type. */
    public String type() {
        if (scheme != null) {
            return scheme.toString();
        }
        return format().map(Format::name)
                .orElse(main().isUntyped() ? "unstated" : main().dtype().name().toLowerCase(Locale.ROOT));
    }

    /** The values of a tensor that is not quantized, as a view of the file. */
    public Tensor tensor() {
        requireReadable();
        if (isQuantized()) {
            throw new BadInputException(
                    "'" + name + "' in " + main().file() + " is quantized to " + scheme + ": dequantize it first");
        }
        return main().tensor();
    }

    /** The codes and scales, as views of the file where its packing allows, and otherwise on the heap. */
    public QuantizedTensor quantized() {
        return quantized(Tensor.HEAP);
    }

    /** The codes and scales. Those that have to be repacked go into {@code memory}; the others are views. */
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
    QuantizedTensor load(SegmentAllocator memory) {
        if (loader == null) {
            throw new BadInputException(String.valueOf(problem));
        }
        return loader.apply(memory);
    }

    /** {@link #tensor()}, or for a quantized tensor its f32 values on the heap. */
    public Tensor values() {
        return values(Backends.java(), Tensor.HEAP);
    }

    /** {@link #tensor()}, or for a quantized tensor its f32 values in {@code memory}. */
    public Tensor values(Backend backend, SegmentAllocator memory) {
        return isQuantized() ? backend.run(new Dequantize(quantized(memory), Formats.F32), memory) : tensor();
    }

    /**
     * The stored bits read as codes of a stated format, with no scale and no rounding. Elements of the same width are
     * taken one for one, and so are the one-byte items of ml_dtypes. Wider integers hold packed rows, lowest bits first.
     */
    public Tensor codes(Format stated) {
        return stated.equals(scheme().map(Scheme::format).orElse(null))
                ? quantized(Tensor.HEAP).codes()
                : main().as(stated);
    }

    StoredTensor main() {
        return parts.getFirst();
    }

    List<StoredTensor> parts() {
        return parts;
    }

    boolean hasGroupIndex() {
        try (Scratch memory = new Scratch()) {
            return parts.size() > 2 && quantized(memory).scales().groupIndex().isPresent();
        }
    }

    void requireReadable() {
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
