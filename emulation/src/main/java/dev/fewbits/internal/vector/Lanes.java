package dev.fewbits.internal.vector;

import jdk.incubator.vector.ByteVector;
import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.ShortVector;
import jdk.incubator.vector.VectorShape;
import jdk.incubator.vector.VectorSpecies;

/**
 * The vector species, as constants: the JIT emits SIMD code only for a species that it can fold. For the same reason
 * kernels are small static loops over arrays that take a format as plain numbers.
 */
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

    /** The floats in a vector. */
    static final int COUNT = BITS / Float.SIZE;

    static final int MAGNITUDE = Integer.MAX_VALUE;
    static final int INFINITY = 0x7F800000;

    private Lanes() {}
}
