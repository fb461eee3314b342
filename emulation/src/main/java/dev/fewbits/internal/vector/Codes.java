package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.LONGS;
import static jdk.incubator.vector.VectorOperators.LSHL;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import jdk.incubator.vector.VectorSpecies;

/**
 * Writes the loads or stores at a {@link Cursor} that is a loop's next parameter. A step has {@code perLane} codes a lane.
 *
 * <p>Accesses come first in a step. Some forty operations in, the JIT changes its way of inlining, and an access that lies
 * across that point keeps a call or an allocation.
 */
final class Codes {
    /** Fewer bytes move as one number, since not every machine has such a vector. */
    private static final int SMALLEST_VECTOR = 16;

    // The JIT moves a vector to or from a heap segment only if its lanes have the type of the array.
    private static final Map<Class<?>, Class<?>> ARRAY_TYPES = Map.of(
            MemorySegment.ofArray(new short[0]).getClass(), short.class,
            MemorySegment.ofArray(new char[0]).getClass(), short.class,
            MemorySegment.ofArray(new int[0]).getClass(), int.class,
            MemorySegment.ofArray(new float[0]).getClass(), float.class,
            MemorySegment.ofArray(new long[0]).getClass(), long.class,
            MemorySegment.ofArray(new double[0]).getClass(), double.class);

    private final Code code;
    private final Cursor.Layout layout;
    private final int laneBits;
    private final int bytes;
    private final Value cursor;
    private final Value memory;
    private final Value offset;
    private final Value aheadOffset;
    private final Value fetched;

    private Codes(Code code, Cursor.Layout layout, int perLane) {
        this.code = code;
        this.layout = layout;
        laneBits = perLane * layout.width();
        bytes = COUNT * laneBits / Byte.SIZE;
        cursor = code.parameter();
        memory = cursor.field(MemorySegment.class, "memory")
                .exactly(layout.memory(), MemorySegment.class)
                .kept();
        offset = cursor.field(long.class, "offset");
        aheadOffset = offset.plus(cursor.field(long.class, "ahead")).kept();
        fetched = code.of(0).kept();
    }

    /**
     * Each kind of access is made once ahead of the loop, and so in the empty calls of the {@link WarmUp} too. Otherwise the
     * JIT would take the JDK's methods behind it for rarely used, and leave them as calls for good.
     */
    static Codes source(Code code, Cursor.Layout layout, int perLane) {
        Codes codes = new Codes(code, layout, perLane);
        codes.read(codes.offset);
        codes.fetchAhead(code.of(0));
        return codes;
    }

    /** The zeros that this stores are overwritten, since the real call comes last. */
    static Codes target(Code code, Cursor.Layout layout, int perLane) {
        Codes codes = new Codes(code, layout, perLane);
        codes.write(code.of(0).broadcast(codes.carrier()), codes.offset);
        return codes;
    }

    private Value address(Value base, Value step) {
        return base.plus(step.as(long.class).times(bytes));
    }

    private VectorSpecies<?> carrier() {
        if (bytes < SMALLEST_VECTOR) {
            return bytes == Long.BYTES ? LONGS : INTS;
        }
        return Lanes.species(
                ARRAY_TYPES.getOrDefault(layout.memory(), byte.class), Math.min(bytes * Byte.SIZE, Lanes.BITS));
    }

    private VectorSpecies<?> narrowLanes() {
        return Lanes.species(
                laneBits == Byte.SIZE ? byte.class : short.class,
                bytes < SMALLEST_VECTOR ? Lanes.BITS : bytes * Byte.SIZE);
    }

    private Value order() {
        return code.constant(ByteOrder.class, ByteOrder.LITTLE_ENDIAN);
    }

    private Value number() {
        return switch (bytes) {
            case Short.BYTES -> code.constant(ValueLayout.OfShort.class, ValueLayout.JAVA_SHORT_UNALIGNED);
            case Integer.BYTES -> code.constant(ValueLayout.OfInt.class, ValueLayout.JAVA_INT_UNALIGNED);
            default -> code.constant(ValueLayout.OfLong.class, ValueLayout.JAVA_LONG_UNALIGNED);
        };
    }

    private Vec read(Value address) {
        return bytes >= SMALLEST_VECTOR
                ? Vec.make(carrier(), "fromMemorySegment", memory, address, order())
                : memory.call(bytes == Short.BYTES ? short.class : carrier().elementType(), "get", number(), address)
                        .broadcast(carrier());
    }

    private void write(Vec carried, Value address) {
        if (bytes >= SMALLEST_VECTOR) {
            carried.call(void.class, "intoMemorySegment", memory, address, order())
                    .push();
        } else {
            memory.call(
                            void.class,
                            "set",
                            number(),
                            address,
                            carried.call(carrier().elementType(), "lane", code.of(0)))
                    .push();
        }
    }

    /** A step's bits, with each lane's share at its top. */
    Vec loadBits(Value step) {
        Vec raw = read(address(offset, step));
        if (bytes < SMALLEST_VECTOR) {
            Vec words = bytes == Long.BYTES ? raw.bits().permute(lane -> lane * laneBits / Integer.SIZE) : raw;
            return words.apply(LSHL, code.lanes(lane -> -(lane + 1) * laneBits & 31));
        }
        return laneBits == Integer.SIZE
                ? raw.bits()
                : raw.as(narrowLanes()).convert(INTS).apply(LSHL, Integer.SIZE - laneBits);
    }

    /** A step's values: one vector, or those of the even and of the odd elements. */
    List<Vec> load(Value step) {
        Grid grid = new Grid(layout.format());
        int spare = layout.width() - layout.format().bits();
        if (laneBits > Integer.SIZE) {
            // Loads that are a lane apart spare the permutations that would part the neighbours.
            return Stream.of(0, Integer.BYTES)
                    .map(address(offset, step)::plus)
                    .map(at ->
                            read(at).bits().blend(read(at.plus(bytes / 2 - Integer.BYTES)), Shuffles.haveBit(code, 1)))
                    .map(mixed -> grid.decode(Shuffles.unzip(mixed).apply(LSHL, spare), true))
                    .toList();
        }
        Vec top = loadBits(step).apply(LSHL, spare);
        boolean isBare = bytes >= SMALLEST_VECTOR;
        return laneBits == layout.width()
                ? List.of(grid.decode(top, isBare))
                : List.of(grid.decode(top.apply(LSHL, layout.width()), isBare), grid.decode(top, false));
    }

    /**
     * Loops over steps, and stores their codes. Those are arranged as {@link #load} arranges values, and may have other bits
     * above them. Each is stored at the start of the next step.
     */
    void fill(Value steps, Function<Value, List<Vec>> codesOfStep) {
        Vec pending = code.broadcast(INTS, 0).variable();
        Value place = offset.kept();
        Runnable store =
                () -> write((laneBits == Integer.SIZE ? pending : pending.convert(narrowLanes())).as(carrier()), place);
        code.repeat(steps, 1, step -> {
            store.run();
            List<Vec> codes = codesOfStep.apply(step);
            pending.set(
                    codes.size() == 1
                            ? codes.getFirst()
                            : codes.getFirst()
                                    .and((1 << layout.width()) - 1)
                                    .or(codes.getLast().apply(LSHL, layout.width())));
            place.set(address(offset, step));
        });
        store.run();
    }

    /** Brings a piece of the next tile into the cache, so that memory and arithmetic overlap. Java has no prefetch. */
    void fetchAhead(Value step) {
        Value oneByte = code.constant(ValueLayout.OfByte.class, ValueLayout.JAVA_BYTE);
        fetched.set(fetched.plus(memory.call(byte.class, "get", oneByte, address(aheadOffset, step))));
    }

    void keepFetched() {
        cursor.setField("fetched", fetched);
    }
}
