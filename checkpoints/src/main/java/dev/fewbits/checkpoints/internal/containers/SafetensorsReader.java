package dev.fewbits.checkpoints.internal.containers;

import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.fewbits.formats.BadInputException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/** Reads a safetensors file as strictly as the reference reader does: the tensors must tile the data exactly. */
public final class SafetensorsReader {
    public static final String METADATA = "__metadata__";

    private record Listed(Slot slot, long begin, long end) {}

    private final List<Listed> listed = new ArrayList<>();
    private final Contents contents;

    private SafetensorsReader(Contents contents) {
        this.contents = contents;
    }

    /** Adds the file's tensors, as views of its bytes, and its metadata. */
    public static void read(MemorySegment bytes, String file, Contents into) {
        SafetensorsReader reader = new SafetensorsReader(into);
        MemorySegment data;
        try {
            long headerBytes = headerBytes(bytes);
            data = bytes.asSlice(Long.BYTES + headerBytes);
            JsonInput.parseHeader(bytes.asSlice(Long.BYTES, headerBytes), reader::readHeader);
            reader.requireTiling(data.byteSize());
        } catch (BadInputException e) {
            throw new BadInputException(
                    "cannot read " + file + " as safetensors: " + e.getMessage() + ". " + remedy(e), e);
        }
        for (Listed tensor : reader.listed) {
            into.add(StoredTensor.of(tensor.slot, data.asSlice(tensor.begin, tensor.end - tensor.begin), file));
        }
    }

    /** Splitting helps against too much of everything, but not against one deep entry or one long name. */
    private static String remedy(BadInputException refusal) {
        return String.valueOf(refusal.getMessage()).matches("it has more than \\d+ .*, which is the limit")
                ? "Split it into smaller checkpoints"
                : "Download or write it again";
    }

    private static long headerBytes(MemorySegment bytes) {
        if (bytes.byteSize() <= Long.BYTES) {
            throw new BadInputException("it is truncated: it has only " + bytes.byteSize() + " bytes");
        }
        long length = bytes.get(JAVA_LONG_UNALIGNED, 0);
        if (length < 2 || length >>> 48 != 0) {
            throw new BadInputException(
                    "it does not start with the length of a header, so it is damaged or another kind of file");
        }
        if (length > bytes.byteSize() - Long.BYTES) {
            throw new BadInputException("it is truncated: its header should have " + length
                    + " bytes, but the whole file has " + bytes.byteSize());
        }
        Limits.require(length, Limits.HEADER_BYTES, "bytes of header");
        return length;
    }

    private SafetensorsReader readHeader(JsonParser parser) throws IOException {
        for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
            if (name.equals(METADATA)) {
                readMetadata(parser);
                continue;
            }
            Limits.require(contents.tensors().size() + listed.size() + 1L, Limits.TENSORS, "tensors");
            try {
                listed.add(readTensor(name, parser));
            } catch (BadInputException e) {
                throw new BadInputException("at the tensor '" + name + "', " + e.getMessage(), e);
            }
        }
        return this;
    }

    private void readMetadata(JsonParser parser) throws IOException {
        if (parser.nextToken() == JsonToken.VALUE_NULL) {
            return;
        }
        JsonInput.expect(parser.currentToken(), JsonToken.START_OBJECT, "its " + METADATA + " is no object");
        for (String key = parser.nextFieldName(); key != null; key = parser.nextFieldName()) {
            JsonInput.expect(parser.nextToken(), JsonToken.VALUE_STRING, "its metadata '" + key + "' is no string");
            contents.putMetadata(key, parser.getText());
        }
    }

    private static Listed readTensor(String name, JsonParser parser) throws IOException {
        JsonInput.expect(parser.nextToken(), JsonToken.START_OBJECT, "the entry is no object");
        DType dtype = null;
        long[] shape = null;
        long[] offsets = null;
        for (String field = parser.nextFieldName(); field != null; field = parser.nextFieldName()) {
            parser.nextToken();
            switch (field) {
                case "dtype" -> dtype = DType.parse(parser.getText());
                case "shape" -> shape = readNumbers(parser, field);
                case "data_offsets" -> offsets = readNumbers(parser, field);
                default -> parser.skipChildren();
            }
        }
        if (dtype == null || shape == null || offsets == null || offsets.length != 2) {
            throw new BadInputException("the entry needs a dtype, a shape and two data_offsets");
        }
        Slot slot = new Slot(name, dtype, shape);
        if (offsets[1] - offsets[0] != slot.byteSize()) {
            throw new BadInputException(slot + " takes " + slot.byteSize() + " bytes, but its data_offsets are "
                    + Arrays.toString(offsets));
        }
        return new Listed(slot, offsets[0], offsets[1]);
    }

    private static long[] readNumbers(JsonParser parser, String field) throws IOException {
        JsonInput.expect(parser.currentToken(), JsonToken.START_ARRAY, "its " + field + " is no list");
        long[] numbers = new long[Limits.RANK];
        int count = 0;
        while (parser.nextToken() != JsonToken.END_ARRAY) {
            Limits.require(count + 1L, Limits.RANK, "numbers in its " + field);
            if (parser.currentToken() != JsonToken.VALUE_NUMBER_INT
                    || parser.getNumberType() == JsonParser.NumberType.BIG_INTEGER
                    || parser.getLongValue() < 0) {
                throw new BadInputException(
                        "its " + field + " has " + parser.getText() + ", which is no whole number from 0 to 2^63");
            }
            numbers[count++] = parser.getLongValue();
        }
        return Arrays.copyOf(numbers, count);
    }

    private void requireTiling(long dataBytes) {
        List<Listed> byOffset = new ArrayList<>(listed);
        byOffset.sort(Comparator.comparingLong(Listed::begin).thenComparingLong(Listed::end));
        long end = 0;
        for (Listed tensor : byOffset) {
            if (tensor.begin != end) {
                throw new BadInputException("the tensor '" + tensor.slot.name() + "' starts at byte " + tensor.begin
                        + (tensor.begin < end ? " and so overlaps the one" : " and so leaves a gap after the data")
                        + " that ends at " + end);
            }
            end = tensor.end;
        }
        if (end != dataBytes) {
            throw new BadInputException((end > dataBytes ? "it is truncated: its" : "its") + " tensors take " + end
                    + " bytes, but " + dataBytes + " follow the header");
        }
    }
}
