package dev.fewbits.internal.vector;

import java.lang.foreign.MemorySegment;
import java.util.Map;
import jdk.incubator.vector.ByteVector;
import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.ShortVector;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorShape;
import jdk.incubator.vector.VectorSpecies;

/** The vector species, as constants: the JIT emits SIMD code only for a species that it can fold. */
final class Lanes {
    static final int BITS = Math.clamp(FloatVector.SPECIES_PREFERRED.vectorBitSize(), 128, 512);

    static final VectorSpecies<Float> FLOATS = FloatVector.SPECIES_128.withShape(VectorShape.forBitSize(BITS));
    static final VectorSpecies<Integer> INTS = IntVector.SPECIES_128.withShape(FLOATS.vectorShape());
    static final VectorSpecies<Short> SHORTS = ShortVector.SPECIES_128.withShape(FLOATS.vectorShape());
    static final VectorSpecies<Byte> BYTES = ByteVector.SPECIES_128.withShape(FLOATS.vectorShape());
    static final VectorSpecies<Double> DOUBLES = DoubleVector.SPECIES_128.withShape(FLOATS.vectorShape());

    static final VectorSpecies<Float> HALF_FLOATS = FLOATS.withShape(VectorShape.forBitSize(BITS / 2));
    static final VectorSpecies<Integer> HALF_INTS = INTS.withShape(HALF_FLOATS.vectorShape());
    static final VectorSpecies<Short> HALF_SHORTS = SHORTS.withShape(HALF_FLOATS.vectorShape());
    static final VectorSpecies<Byte> HALF_BYTES = ByteVector.SPECIES_128.withShape(HALF_FLOATS.vectorShape());

    /** At least one byte per float lane; there is no 32-bit species, so at 128 bits half of it goes unused. */
    static final VectorSpecies<Byte> QUARTER_BYTES =
            HALF_BYTES.withShape(VectorShape.forBitSize(Math.max(BITS / 4, 64)));

    /** A cast to this tells the JIT the class of a converted vector, which it would otherwise guess from other loops. */
    static final Class<? extends FloatVector> FLOAT_CLASS =
            FloatVector.zero(FLOATS).getClass();

    /** The floats in a vector. */
    static final int COUNT = BITS / Float.SIZE;

    static final int MAGNITUDE = Integer.MAX_VALUE;
    static final int INFINITY = 0x7F800000;

    static final int SIGN = Integer.MIN_VALUE;

    /** Each lane's number. */
    static final IntVector NUMBERS = IntVector.zero(INTS).addIndex(1);

    /** Of two vectors, the even and the odd lanes. */
    static final IntVector EVEN = NUMBERS.mul(2);

    static final IntVector ODD = EVEN.add(1);

    /** Of two vectors, lanes of the first and the second in turn. */
    static final IntVector FIRST_PAIRS =
            NUMBERS.lanewise(VectorOperators.LSHR, 1).add(NUMBERS.and(1).mul(COUNT));

    static final IntVector LAST_PAIRS = FIRST_PAIRS.add(COUNT / 2);

    // The JIT loads a vector from a heap segment only if its lanes have the type of the array.
    private static final Map<Class<?>, Class<?>> ARRAY_TYPES = Map.of(
            MemorySegment.ofArray(new short[0]).getClass(), short.class,
            MemorySegment.ofArray(new char[0]).getClass(), short.class,
            MemorySegment.ofArray(new int[0]).getClass(), int.class,
            MemorySegment.ofArray(new float[0]).getClass(), float.class,
            MemorySegment.ofArray(new long[0]).getClass(), long.class,
            MemorySegment.ofArray(new double[0]).getClass(), double.class);

    private Lanes() {}

    /** The species in which to load {@link #COUNT} codes of so many bytes from segments of this class. */
    static VectorSpecies<?> carrier(Class<? extends MemorySegment> memory, int codeBytes) {
        VectorShape shape = VectorShape.forBitSize(Math.max(COUNT * codeBytes * Byte.SIZE, 64));
        return VectorSpecies.of(ARRAY_TYPES.getOrDefault(memory, byte.class), shape);
    }

    /** Whether that is a vector which every machine has, and holds no more than those codes. */
    static boolean canLoad(int codeBytes) {
        return COUNT * codeBytes >= 16;
    }
}
