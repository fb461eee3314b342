package dev.fewbits.checkpoints;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.checkpoints.internal.layouts.ActivationScales;
import dev.fewbits.checkpoints.internal.layouts.Weight;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * One tensor of a checkpoint as its user thinks of it: plain values, or codes together with their scales. Nothing is
 * read until it is asked for, and what is returned is valid until the checkpoint is closed.
 */
public final class Entry {
    private final Weight weight;

    Entry(Weight weight) {
        this.weight = weight;
    }

    /** For a quantized layer in another project's layout this is {@code LAYER.weight}. */
    public String name() {
        return weight.name();
    }

    /** The shape of the values, whatever the packing. */
    public long[] shape() {
        return weight.shape();
    }

    /** The number of values. */
    public long size() {
        return Shapes.size(shape());
    }

    /** The bytes that it takes in its files, scales included. */
    public long storedBytes() {
        return weight.storedBytes();
    }

    /** The tensors that it is stored as: each name with its dtype and shape. */
    public Map<String, String> storedAs() {
        Map<String, String> stored = new LinkedHashMap<>();
        parts().forEach(part -> stored.put(part.name(), part.slot().toString()));
        return stored;
    }

    /** Whether it is a scale of activations or of the attention cache that belongs to no quantized weight. */
    public boolean isActivationScale() {
        return ActivationScales.isScale(main());
    }

    /** Whether it has scales, so that {@link #quantized} reads it and {@link #tensor} does not. */
    public boolean isQuantized() {
        return weight.isQuantized();
    }

    public Optional<Scheme> scheme() {
        return weight.scheme();
    }

    /** The format of the elements. It is empty for booleans, 64-bit integers and bytes of no stated format. */
    public Optional<Format> format() {
        return weight.format();
    }

    /** The scheme, the format, or failing those the stored type. */
    public String type() {
        return weight.type();
    }

    /** The values of a tensor that is not quantized, as a view of the file. */
    public Tensor tensor() {
        return weight.tensor();
    }

    /**
     * The codes and scales, as views of the file where its packing allows, and otherwise on the heap. Those of a
     * convolution are the matrix [out, in·kh·kw]. */
    public QuantizedTensor quantized() {
        return quantized(Tensor.HEAP);
    }

    /** The codes and scales. Those that have to be repacked go into {@code memory}; the others are views. */
    public QuantizedTensor quantized(SegmentAllocator memory) {
        return weight.quantized(memory);
    }

    /** {@link #tensor()}, or for a quantized tensor its f32 values on the heap. */
    public Tensor values() {
        return values(Backends.java(), Tensor.HEAP);
    }

    /**
     * {@link #tensor()}, or for a quantized tensor its f32 values in {@code memory}.
     *
     * @throws BadInputException if it holds codes, and beside them lies something that may be their scale
     */
    public Tensor values(Backend backend, SegmentAllocator memory) {
        weight.requireUnderstood();
        return isQuantized()
                ? backend.run(new Dequantize(quantized(memory), Formats.F32), memory)
                        .reshape(shape())
                : tensor();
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

    /** Its plain values under a scheme, on the heap. A refusal names the tensor. */
    public QuantizedTensor quantize(Scheme scheme, Backend backend) {
        return weight.quantize(tensor(), scheme, backend, Tensor.HEAP);
    }

    Weight weight() {
        return weight;
    }

    StoredTensor main() {
        return weight.main();
    }

    List<StoredTensor> parts() {
        return weight.parts();
    }

    boolean hasGroupIndex() {
        return weight.hasGroupIndex();
    }

    void requireReadable() {
        weight.requireReadable();
    }

    @Override
    public String toString() {
        return weight.toString();
    }
}
