package dev.fewbits.checkpoints.internal.containers;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.fewbits.formats.BadInputException;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Writes a safetensors file whose tensors are known in advance and arrive later, in any order and in pieces. It writes
 * through the channel, since a full disk under a mapping would be a crash rather than an exception.
 */
public final class SafetensorsWriter implements AutoCloseable {
    private static final int CHUNK_BYTES = 1 << 20;

    private static final class Range {
        long next;
        final long end;

        Range(long next, long end) {
            this.next = next;
            this.end = end;
        }
    }

    /** Measures the header, which is too large to hold when there are many tensors. */
    private static final class ByteCounter extends OutputStream {
        long count;

        @Override
        public void write(int oneByte) {
            count++;
        }

        @Override
        public void write(byte[] bytes, int offset, int length) {
            count += length;
        }
    }

    private final Map<String, Range> ranges = new HashMap<>();
    private final ByteBuffer staging = ByteBuffer.allocate(CHUNK_BYTES);
    private final List<Slot> slots;
    private final Map<String, String> metadata;
    private final long headerBytes;
    private final FileChannel channel;

    public SafetensorsWriter(Path file, List<Slot> slots, Map<String, String> metadata) throws IOException {
        this.metadata = metadata;
        // The widest types come first, which aligns every tensor.
        this.slots = slots.stream()
                .sorted(Comparator.comparingInt(slot -> -slot.dtype().bits))
                .toList();
        long offset = 0;
        for (Slot slot : this.slots) {
            ranges.put(slot.name(), new Range(offset, offset + slot.byteSize()));
            offset += slot.byteSize();
        }
        ByteCounter counter = new ByteCounter();
        writeJson(counter);
        headerBytes = Math.ceilDiv(counter.count, Long.BYTES) * Long.BYTES;
        if (headerBytes > Limits.HEADER_BYTES) {
            throw new BadInputException("the header would have " + headerBytes + " bytes, and safetensors allows "
                    + Limits.HEADER_BYTES + ": write fewer tensors into one file");
        }
        channel = FileChannel.open(file, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
    }

    private void writeJson(OutputStream text) throws IOException {
        try (JsonGenerator json = JsonInput.STRICT.createGenerator(text)) {
            json.disable(JsonGenerator.Feature.AUTO_CLOSE_TARGET);
            json.writeStartObject();
            json.writeObjectFieldStart(SafetensorsReader.METADATA);
            for (Map.Entry<String, String> item : metadata.entrySet()) {
                json.writeStringField(item.getKey(), item.getValue());
            }
            json.writeEndObject();
            long offset = 0;
            for (Slot slot : slots) {
                json.writeObjectFieldStart(slot.name());
                json.writeStringField("dtype", slot.dtype().name());
                json.writeFieldName("shape");
                json.writeArray(slot.shape(), 0, slot.shape().length);
                json.writeFieldName("data_offsets");
                json.writeArray(new long[] {offset, offset + slot.byteSize()}, 0, 2);
                json.writeEndObject();
                offset += slot.byteSize();
            }
            json.writeEndObject();
        }
    }

    /** Adds the next bytes of a tensor. */
    public void append(String name, MemorySegment bytes) throws IOException {
        Range range = Objects.requireNonNull(ranges.get(name), name);
        Objects.checkFromIndexSize(range.next, bytes.byteSize(), range.end);
        write(bytes, Long.BYTES + headerBytes + range.next);
        range.next += bytes.byteSize();
    }

    /** Writes the header. It comes last, so that the remains of a killed run are no readable file. */
    public void finish() throws IOException {
        ranges.forEach((name, range) -> {
            if (range.next != range.end) {
                throw new IllegalStateException("the tensor '" + name + "' was not written in full");
            }
        });
        OutputStream text = Channels.newOutputStream(channel.position(Long.BYTES));
        writeJson(text);
        while (channel.position() < Long.BYTES + headerBytes) {
            text.write(' ');
        }
        write(MemorySegment.ofArray(new long[] {headerBytes}), 0);
    }

    private void write(MemorySegment bytes, long position) throws IOException {
        for (long done = 0; done < bytes.byteSize(); ) {
            MemorySegment chunk = bytes.asSlice(done, Math.min(CHUNK_BYTES, bytes.byteSize() - done));
            ByteBuffer buffer;
            if (chunk.isNative()) {
                buffer = chunk.asByteBuffer();
            } else {
                MemorySegment.ofBuffer(staging.clear()).copyFrom(chunk);
                buffer = staging.limit((int) chunk.byteSize());
            }
            while (buffer.hasRemaining()) {
                done += channel.write(buffer, position + done);
            }
        }
    }

    @Override
    public void close() throws IOException {
        channel.close();
    }
}
