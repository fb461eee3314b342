package dev.fewbits.internal.vector;

import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.VectorShape;
import jdk.incubator.vector.VectorSpecies;

/** This machine's vectors, and the fields of the f32 in a lane. */
final class Lanes {
    /** Tests set the property, so that any machine can run the loops of every width. */
    static final int BITS = Integer.getInteger(
            "fewbits.test.vectorBits", Math.clamp(FloatVector.SPECIES_PREFERRED.vectorBitSize(), 128, 512));

    /** The floats in a vector. */
    static final int COUNT = BITS / Float.SIZE;

    static final VectorSpecies<?> FLOATS = species(float.class, BITS);
    static final VectorSpecies<?> INTS = species(int.class, BITS);
    static final VectorSpecies<?> SHORTS = species(short.class, BITS);
    static final VectorSpecies<?> LONGS = species(long.class, BITS);
    static final VectorSpecies<?> DOUBLES = species(double.class, BITS);
    static final VectorSpecies<?> HALF_FLOATS = species(float.class, BITS / 2);

    static final int SIGN = Integer.MIN_VALUE;
    static final int MAGNITUDE = Integer.MAX_VALUE;
    static final int INFINITY = 0x7F800000;

    /** The bits of a power of two, taken from this, are those of its reciprocal. */
    static final int RECIPROCAL = 254 << 23;

    private Lanes() {}

    static VectorSpecies<?> species(Class<?> element, int bits) {
        return VectorSpecies.of(element, VectorShape.forBitSize(bits));
    }

    static int roundUp(int count, int powerOfTwo) {
        return (count + powerOfTwo - 1) & -powerOfTwo;
    }
}
