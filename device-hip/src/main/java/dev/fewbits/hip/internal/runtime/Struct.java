package dev.fewbits.hip.internal.runtime;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The value of a C struct, field by field, with C's own padding. It can be passed as bytes or written into source. */
public final class Struct {
    private final List<Object> fields = new ArrayList<>();
    private int alignment = Integer.BYTES;

    public Struct ints(int... values) {
        Arrays.stream(values).forEach(fields::add);
        return this;
    }

    public Struct flag(boolean value) {
        return ints(value ? 1 : 0);
    }

    public Struct floats(float... values) {
        for (float value : values) {
            fields.add(value);
        }
        return this;
    }

    /** Adds 64-bit integers or device addresses. */
    public Struct longs(long... values) {
        Arrays.stream(values).forEach(fields::add);
        return alignedTo(Long.BYTES);
    }

    /** Adds the address of a copy of host memory, which {@link #upload} must make before the struct is used. */
    public Struct pointerTo(MemorySegment data) {
        fields.add(data);
        return alignedTo(Long.BYTES);
    }

    /** Replaces all host memory by the device addresses that it is given. */
    public void upload(ToLongFunction<MemorySegment> addresses) {
        for (int i = 0; i < fields.size(); i++) {
            if (fields.get(i) instanceof Struct inner) {
                inner.upload(addresses);
            } else if (fields.get(i) instanceof MemorySegment data) {
                fields.set(i, addresses.applyAsLong(data));
            }
        }
    }

    public Struct struct(Struct inner) {
        fields.add(inner);
        return alignedTo(inner.alignment);
    }

    /** As {@code alignas}. */
    public Struct alignedTo(int bytes) {
        alignment = Math.max(alignment, bytes);
        return this;
    }

    MemorySegment toBytes(Arena arena) {
        MemorySegment bytes = arena.allocate(write(null, 0), alignment);
        write(bytes, 0);
        return bytes;
    }

    /** Returns where the struct ends. Without a target it only measures. */
    private long write(@Nullable MemorySegment target, long from) {
        long at = roundUp(from, alignment);
        for (Object field : fields) {
            if (field instanceof Struct inner) {
                at = inner.write(target, at);
            } else if (field instanceof Long wide) {
                at = roundUp(at, Long.BYTES) + Long.BYTES;
                if (target != null) {
                    target.set(JAVA_LONG, at - Long.BYTES, wide);
                }
            } else {
                if (target != null) {
                    target.set(JAVA_INT, at, field instanceof Float real ? Float.floatToRawIntBits(real) : (int) field);
                }
                at += Integer.BYTES;
            }
        }
        return roundUp(at, alignment);
    }

    private static long roundUp(long offset, int multiple) {
        return Math.ceilDiv(offset, multiple) * multiple;
    }

    /** The C initializer. Floats must be finite. */
    @Override
    public String toString() {
        return fields.stream()
                .map(field -> field instanceof Float real ? Float.toHexString(real) + "f" : field.toString())
                .collect(Collectors.joining(", ", "{", "}"));
    }
}
