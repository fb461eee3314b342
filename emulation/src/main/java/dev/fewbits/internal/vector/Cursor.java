package dev.fewbits.internal.vector;
import java.util.stream.Stream;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.LONGS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static jdk.incubator.vector.VectorOperators.LSHL;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Map;
import jdk.incubator.vector.VectorSpecies;

/** Where in memory a loop finds a tile's codes, or puts them. */
final class Cursor {
    // The JIT moves a vector to or from a heap segment only if its lanes have the type of the array.
    private static final Map<Class<?>, Class<?>> ARRAY_TYPES = Map.of(
            MemorySegment.ofArray(new short[0]).getClass(), short.class,
            MemorySegment.ofArray(new char[0]).getClass(), short.class,
            MemorySegment.ofArray(new int[0]).getClass(), int.class,
            MemorySegment.ofArray(new float[0]).getClass(), float.class,
            MemorySegment.ofArray(new long[0]).getClass(), long.class,
            MemorySegment.ofArray(new double[0]).getClass(), double.class);

    MemorySegment memory = MemorySegment.NULL;
    long offset;
    Layout layout = new Layout(Formats.F32, Float.SIZE, memory.getClass());

    /** The bytes from here to where the next tile is expected, or 0. */
    long ahead;

    /** Takes what was read there, so that the JIT keeps the reading. */
    int fetched;

    /**
     * What a loop is specialized for.
     *
     * @param width the bits that a code takes: 4, 8, 16 or 32
     * @param memory the class of the segments, whose accesses the JIT can then resolve
     */
    record Layout(Format format, int width, Class<?> memory) {}

    Cursor moveTo(Format format, int width, MemorySegment segment, long start) {
        if (layout.width != width || layout.memory != segment.getClass() || !layout.format.equals(format)) {
            layout = new Layout(format, width, segment.getClass());
        }
        memory = segment;
        offset = start;
        ahead = 0;
        return this;
    }

    /** A cursor that is a parameter of a loop. A step of the loop covers {@code perLane} codes for each lane. */
    static final class Access {
        private final Code code;
        private final Layout layout;
        private final int laneBits;
        private final int bytes;
        private final Value cursor;
        private final Value memory;
        private final Value offset;
        private final Value aheadOffset;
        private final Value fetched;

        Access(Code code, Layout layout, int perLane) {
            this.code = code;
            this.layout = layout;
            laneBits = perLane * layout.width;
            bytes = COUNT * laneBits / Byte.SIZE;
            cursor = code.parameter();
            memory = cursor.field(MemorySegment.class, "memory")
                    .exactly(layout.memory, MemorySegment.class)
                    .kept();
            offset = cursor.field(long.class, "offset");
            aheadOffset = offset.plus(cursor.field(long.class, "ahead")).kept();
            fetched = code.of(0).kept();
        }

        private Value address(Value base, Value step) {
            return base.plus(step.as(long.class).times(bytes));
        }

        private VectorSpecies<?> carrier(int size) {
            return Lanes.species(ARRAY_TYPES.getOrDefault(layout.memory, byte.class), size * Byte.SIZE);
        }

        private VectorSpecies<?> narrowLanes(int bits) {
            return Lanes.species(laneBits == Byte.SIZE ? byte.class : short.class, bits);
        }

        private Value order() {
            return code.constant(ByteOrder.class, ByteOrder.LITTLE_ENDIAN);
        }

        /** A step's bytes move as one number where they are too few for a vector that every machine has. */
        private Value scalarLayout() {
            return switch (bytes) {
                case 2 -> code.constant(ValueLayout.OfShort.class, ValueLayout.JAVA_SHORT_UNALIGNED);
                case 4 -> code.constant(ValueLayout.OfInt.class, ValueLayout.JAVA_INT_UNALIGNED);
                default -> code.constant(ValueLayout.OfLong.class, ValueLayout.JAVA_LONG_UNALIGNED);
            };
        }

        private Vec words(Value address) {
            return Vec.make(carrier(Lanes.BITS / Byte.SIZE), "fromMemorySegment", memory, address, order()).bits();
        }

        /** A step's bits, with each lane's share at its top. */
        Vec loadBits(Value step) {
            Value address = address(offset, step);
            if (bytes >= 16) {
                Vec raw = Vec.make(carrier(bytes), "fromMemorySegment", memory, address, order());
                return laneBits == Integer.SIZE
                        ? raw.bits()
                        : raw.as(narrowLanes(bytes * Byte.SIZE)).convert(INTS).apply(LSHL, Integer.SIZE - laneBits);
            }
            Vec words = bytes == Long.BYTES
                    ? memory.call(long.class, "get", scalarLayout(), address)
                            .broadcast(LONGS)
                            .bits()
                            .permute(lane -> lane * laneBits / Integer.SIZE)
                    : memory.call(bytes == 2 ? short.class : int.class, "get", scalarLayout(), address)
                            .broadcast(INTS);
            return words.apply(LSHL, code.lanes(lane -> -(lane + 1) * laneBits & 31));
        }

        /** A step's values: one vector, or those of the even and of the odd elements. */
        List<Vec> load(Value step) {
            Grid grid = new Grid(layout.format);
            int spare = layout.width - layout.format.bits();
            if (laneBits > Integer.SIZE) {
                Value address = address(offset, step);
                Vec.Mask isOdd = Shuffles.haveBit(code, 1);
                // Loads that are a lane apart spare the permutations that would bring neighbours apart.
                return Stream.of(0, Integer.BYTES)
                        .map(skip -> words(address.plus(skip)).blend(words(address.plus(skip + bytes / 2 - Integer.BYTES)), isOdd))
                        .map(half -> grid.decode(Shuffles.unzip(half).apply(LSHL, spare), spare == 0))
                        .toList();
            }
            Vec top = loadBits(step).apply(LSHL, spare);
            return laneBits == layout.width
                    ? List.of(grid.decode(top, bytes >= 16))
                    : List.of(grid.decode(top.apply(LSHL, layout.width), bytes >= 16), grid.decode(top, false));
        }

        /** Stores the low bits of what {@link #load} would give, as codes. */
        void store(List<Vec> codes, Value step) {
            Vec joined = codes.size() == 1
                    ? codes.getFirst()
                    : codes.getFirst()
                            .and((1 << layout.width) - 1)
                            .or(codes.getLast().apply(LSHL, layout.width));
            Value address = address(offset, step);
            if (bytes >= 16) {
                Vec narrow = laneBits == Integer.SIZE ? joined : joined.convert(narrowLanes(bytes * Byte.SIZE));
                narrow.as(carrier(bytes))
                        .call(void.class, "intoMemorySegment", memory, address, order())
                        .push();
            } else {
                VectorSpecies<?> words = bytes == Long.BYTES ? LONGS : INTS;
                Value word =
                        joined.convert(narrowLanes(Lanes.BITS)).as(words).call(words.elementType(), "lane", code.of(0));
                memory.call(void.class, "set", scalarLayout(), address, word).push();
            }
        }

        /** Brings a piece of the next tile into the cache, so that memory and arithmetic overlap. Java has no prefetch. */
        void fetchAhead(Value step) {
            Value byteLayout = code.constant(ValueLayout.OfByte.class, JAVA_BYTE);
            fetched.set(fetched.plus(memory.call(byte.class, "get", byteLayout, address(aheadOffset, step))));
        }

        void keepFetched() {
            cursor.setField("fetched", fetched);
        }
    }
}
