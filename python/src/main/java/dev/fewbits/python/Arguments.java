package dev.fewbits.python;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** A call's options and arrays, by name. */
final class Arguments {
    private static final int MAX_REMEMBERED = 256;

    // Parsing takes longer than a small call's work.
    private static final Map<String, Format> FORMATS = new ConcurrentHashMap<>();
    private static final Map<String, Scheme> SCHEMES = new ConcurrentHashMap<>();

    private final Map<String, String> options = new HashMap<>();
    private final Map<String, Array> arrays = new LinkedHashMap<>();

    @SuppressWarnings("ArrayRecordComponent") // never compared
    private record Array(String format, long address, long[] shape) {}

    void addOption(String name, String value) {
        options.put(name, value);
    }

    void addArray(String name, String format, long address, long[] shape) {
        arrays.put(name, new Array(format, address, shape));
    }

    Optional<String> option(String name) {
        return Optional.ofNullable(options.get(name));
    }

    Optional<Format> format(String name) {
        return option(name).map(text -> bounded(FORMATS).computeIfAbsent(text, Format::parse));
    }

    Optional<Scheme> scheme(String name) {
        return option(name).map(text -> bounded(SCHEMES).computeIfAbsent(text, Scheme::parse));
    }

    private static <T> Map<String, T> bounded(Map<String, T> parsed) {
        if (parsed.size() > MAX_REMEMBERED) {
            parsed.clear();
        }
        return parsed;
    }

    Set<String> arrayNames() {
        return arrays.keySet();
    }

    Tensor tensor(String name) {
        return optionalTensor(name).orElseThrow(() -> new BadInputException(name + " must be an array of numbers"));
    }

    Optional<Tensor> optionalTensor(String name) {
        return Optional.ofNullable(arrays.get(name)).map(Arguments::view);
    }

    private static Tensor view(Array array) {
        Format format = FORMATS.computeIfAbsent(array.format, Format::parse);
        Format item = format.bits() < Byte.SIZE ? IntFormat.unsigned(Byte.SIZE) : format;
        MemorySegment data = MemorySegment.ofAddress(array.address).reinterpret(Tensor.byteSize(item, array.shape));
        Tensor items = Tensor.of(item, data, array.shape);
        return format.bits() < Byte.SIZE ? packed(items, format) : items;
    }

    /** From one code a byte. */
    static Tensor packed(Tensor bytes, Format narrow) {
        Tensor codes = Tensor.allocate(narrow, Tensor.HEAP, bytes.shape());
        boolean signed = narrow instanceof IntFormat && narrow.min() < 0;
        for (long i = 0; i < codes.size(); i++) {
            byte code = bytes.data().get(JAVA_BYTE, i);
            if (code >> narrow.bits() != 0 && !(signed && code >> (narrow.bits() - 1) == -1)) {
                throw new BadInputException(
                        "the byte " + Byte.toUnsignedInt(code) + " at index " + i + " is no " + narrow + " code");
            }
            Packing.write(codes, i / codes.columns(), i % codes.columns(), code);
        }
        return codes;
    }
}
