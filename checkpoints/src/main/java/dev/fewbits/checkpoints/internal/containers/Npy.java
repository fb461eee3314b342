package dev.fewbits.checkpoints.internal.containers;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.files.InputFiles;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads NumPy's npy format, versions 1 to 3. An array of Python objects is a pickle, and is never loaded. */
public final class Npy {
    public static final String MAGIC = "\u0093NUMPY";

    private static final int MAX_HEADER_BYTES = 65_536;
    private static final Pattern TYPE = Pattern.compile("['\"]descr['\"]\\s*:\\s*['\"]([<>|=]?)([^'\"]*)['\"]");
    private static final Pattern RECORDS = Pattern.compile("['\"]descr['\"]\\s*:\\s*\\[");
    private static final Pattern ORDER = Pattern.compile("['\"]fortran_order['\"]\\s*:\\s*(True|False)");
    private static final Pattern SHAPE = Pattern.compile("['\"]shape['\"]\\s*:\\s*\\(([^)]*)\\)");

    /** A sound array of strings, dates, records, objects or the like. */
    static final class NoNumbers extends BadInputException {
        private static final long serialVersionUID = 1L;

        NoNumbers(String message) {
            super(message);
        }
    }

    private Npy() {}

    /** A view of the bytes, or for Fortran order and big-endian data a copy in {@code memory}. */
    public static StoredTensor read(String name, MemorySegment bytes, String file, SegmentAllocator memory) {
        try {
            return parse(name, bytes, file, memory);
        } catch (NoNumbers e) {
            throw new NoNumbers("cannot read " + file + " as npy: " + e.getMessage());
        } catch (BadInputException e) {
            throw new BadInputException("cannot read " + file + " as npy: " + e.getMessage(), e);
        }
    }

    private static StoredTensor parse(String name, MemorySegment bytes, String file, SegmentAllocator memory) {
        if (!InputFiles.startsWith(bytes, MAGIC) || bytes.byteSize() < 12) {
            throw new BadInputException("it does not start as one. Write it again with numpy.save");
        }
        int version = bytes.get(JAVA_BYTE, 6);
        if (version < 1 || version > 3) {
            throw new BadInputException(
                    "it has version " + version + ", and versions 1 to 3 are known. Write it again with numpy.save");
        }
        long start = version == 1 ? 10 : 12;
        long length = version == 1
                ? Short.toUnsignedLong(bytes.get(JAVA_SHORT_UNALIGNED, 8))
                : Integer.toUnsignedLong(bytes.get(JAVA_INT_UNALIGNED, 8));
        Limits.require(length, MAX_HEADER_BYTES, "bytes of header");
        if (start + length > bytes.byteSize()) {
            throw new BadInputException("it is truncated within its header. Download or write it again");
        }
        String header = new String(bytes.asSlice(start, length).toArray(JAVA_BYTE), ISO_8859_1);
        if (RECORDS.matcher(header).find()) {
            throw new NoNumbers("it holds records, and no plain element type. Save each field as an array of its own");
        }
        Matcher type = find(TYPE, header, "plain element type");
        Slot slot = new Slot(
                name, dtype(type.group(2)), shape(find(SHAPE, header, "shape").group(1)));
        MemorySegment data = bytes.asSlice(start + length);
        if (data.byteSize() != slot.byteSize()) {
            throw new BadInputException((data.byteSize() < slot.byteSize() ? "it is truncated: " : "") + slot
                    + " takes " + slot.byteSize() + " bytes, but " + data.byteSize()
                    + " follow the header. Write it again, one array to a file");
        }
        boolean fortran = find(ORDER, header, "fortran_order").group(1).equals("True") && slot.shape().length > 1;
        boolean bigEndian = type.group(1).equals(">") && slot.dtype().bits > Byte.SIZE;
        if (fortran || bigEndian) {
            data = rowMajor(data, slot, fortran, bigEndian, memory);
        }
        return type.group(2).equals("V1")
                ? StoredTensor.untyped(name, slot.shape(), data, file)
                : StoredTensor.of(slot, data, file);
    }

    private static Matcher find(Pattern field, String header, String what) {
        Matcher matcher = field.matcher(header);
        if (!matcher.find()) {
            throw new BadInputException("its header gives no " + what + ". Save an array of numbers with numpy.save");
        }
        return matcher;
    }

    /** ml_dtypes writes bf16 as V2, e5m2 as f1, and all its other types as V1. */
    private static DType dtype(String code) {
        return switch (code) {
            case "f8" -> DType.F64;
            case "f4" -> DType.F32;
            case "f2" -> DType.F16;
            case "V2" -> DType.BF16;
            case "f1" -> DType.F8_E5M2;
            case "u1", "V1" -> DType.U8;
            case "u2" -> DType.U16;
            case "u4" -> DType.U32;
            case "u8" -> DType.U64;
            case "i1" -> DType.I8;
            case "i2" -> DType.I16;
            case "i4" -> DType.I32;
            case "i8" -> DType.I64;
            case "b1" -> DType.BOOL;
            default ->
                throw new NoNumbers(
                        "it holds " + (code.equals("O") ? "pickled Python objects" : "the type '" + code + "'")
                                + ", not real numbers of up to 64 bits. Save array.astype('float32') instead");
        };
    }

    private static long[] shape(String tuple) {
        List<String> lengths = Arrays.stream(tuple.split(",", -1))
                .map(String::strip)
                .filter(length -> !length.isEmpty())
                .toList();
        Limits.require(lengths.size(), Limits.RANK, "axes");
        try {
            // Python 2 wrote an L after each length.
            return lengths.stream()
                    .mapToLong(length -> Long.parseLong(length.replaceFirst("L$", "")))
                    .toArray();
        } catch (NumberFormatException e) {
            throw new BadInputException(
                    "its shape (" + tuple + ") is no list of lengths. Write it again with numpy.save", e);
        }
    }

    private static MemorySegment rowMajor(
            MemorySegment data, Slot slot, boolean fortran, boolean bigEndian, SegmentAllocator memory) {
        int width = slot.dtype().bits / Byte.SIZE;
        long[] shape = fortran ? slot.shape() : new long[] {data.byteSize() / width};
        long[] strides = new long[shape.length];
        for (int axis = 0; axis < shape.length; axis++) {
            strides[axis] = axis == 0 ? width : strides[axis - 1] * shape[axis - 1];
        }
        MemorySegment target = memory.allocate(data.byteSize(), Long.BYTES);
        long[] position = new long[shape.length];
        for (long to = 0, from = 0; to < target.byteSize(); to += width) {
            for (int i = 0; i < width; i++) {
                target.set(JAVA_BYTE, to + i, data.get(JAVA_BYTE, from + (bigEndian ? width - 1 - i : i)));
            }
            for (int axis = shape.length - 1; axis >= 0; axis--) {
                from += strides[axis];
                if (++position[axis] < shape[axis]) {
                    break;
                }
                from -= strides[axis] * shape[axis];
                position[axis] = 0;
            }
        }
        return target;
    }
}
