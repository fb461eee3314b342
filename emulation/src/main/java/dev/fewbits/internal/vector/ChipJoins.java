package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.DOUBLES;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.HALF_FLOATS;
import static dev.fewbits.internal.vector.Lanes.HALF_INTS;
import static dev.fewbits.internal.vector.Lanes.INFINITY;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static jdk.incubator.vector.VectorOperators.ASHR;
import static jdk.incubator.vector.VectorOperators.D2F;
import static jdk.incubator.vector.VectorOperators.F2D;
import static jdk.incubator.vector.VectorOperators.F2I;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.I2D;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.LT;

import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.LongVector;

/** The second half of a chip's step: joins the integer sums of {@link ChipKernels} to the accumulators, in double. */
final class ChipJoins {
    private static final long DOUBLE_EXPONENT = 0x7FFL << 52;

    private ChipJoins() {}

    /** Gives both chains the larger exponent, counting the accumulator's unless {@code accumulatorMask} is 0. */
    static void shareTop(int[] evenTops, int[] oddTops, float[] sums, int accumulatorMask, int size) {
        for (int i = 0; i < size; i += COUNT) {
            IntVector top = FloatVector.fromArray(FLOATS, sums, i)
                    .reinterpretAsInts()
                    .and(accumulatorMask)
                    .max(IntVector.fromArray(INTS, evenTops, i))
                    .max(IntVector.fromArray(INTS, oddTops, i));
            top.intoArray(evenTops, i);
            top.intoArray(oddTops, i);
        }
    }

    /** NVIDIA's join. */
    static void truncate(int[] even, int[] odd, int[] tops, int bits, int resultBits, float[] sums, int size) {
        IntVector mirror = IntVector.broadcast(HALF_INTS, (254 + bits) << 23);
        long kept = -1L << (52 - resultBits);
        for (int i = 0; i < size; i += COUNT / 2) {
            IntVector top = IntVector.fromArray(HALF_INTS, tops, i);
            FloatVector c = FloatVector.fromArray(HALF_FLOATS, sums, i)
                    .mul(mirror.sub(top).reinterpretAsFloats());
            DoubleVector units = (DoubleVector) IntVector.fromArray(HALF_INTS, even, i)
                    .add(c.convert(F2I, 0))
                    .convertShape(I2D, DOUBLES, 0);
            units = units.add(IntVector.fromArray(HALF_INTS, odd, i).convertShape(I2D, DOUBLES, 0));
            FloatVector cut = (FloatVector)
                    units.reinterpretAsLongs().and(kept).reinterpretAsDoubles().convertShape(D2F, HALF_FLOATS, 0);
            cut.mul(top.sub(bits << 23).reinterpretAsFloats()).intoArray(sums, i);
        }
    }

    /** Floors both chains to the larger exponent, and leaves their sum and that exponent as the even ones. */
    static void mergeChains(int[] even, int[] odd, int[] evenTops, int[] oddTops, int size) {
        for (int i = 0; i < size; i += COUNT) {
            IntVector evenTop = IntVector.fromArray(INTS, evenTops, i);
            IntVector oddTop = IntVector.fromArray(INTS, oddTops, i);
            IntVector top = evenTop.max(oddTop);
            IntVector.fromArray(INTS, even, i)
                    .lanewise(ASHR, top.sub(evenTop).lanewise(LSHR, 23).min(31))
                    .add(IntVector.fromArray(INTS, odd, i)
                            .lanewise(ASHR, top.sub(oddTop).lanewise(LSHR, 23).min(31)))
                    .intoArray(even, i);
            top.intoArray(evenTops, i);
        }
    }

    /** CDNA3's join. Adding and subtracting 1.5 × 2^52 steps rounds to a step; a result that grew goes down by one. */
    static void floor(int[] products, int[] tops, int bits, boolean dropsSmallAccumulator, float[] sums, int size) {
        double unit = Math.scalb(1.0, -bits);
        double droppedBelow = dropsSmallAccumulator ? unit / 2 : 0;
        for (int i = 0; i < size; i += COUNT / 2) {
            FloatVector accumulator = FloatVector.fromArray(HALF_FLOATS, sums, i);
            IntVector top = IntVector.fromArray(HALF_INTS, tops, i);
            DoubleVector joint = (DoubleVector) accumulator
                    .reinterpretAsInts()
                    .and(INFINITY)
                    .max(top)
                    .reinterpretAsFloats()
                    .convertShape(F2D, DOUBLES, 0);
            DoubleVector s =
                    (DoubleVector) IntVector.fromArray(HALF_INTS, products, i).convertShape(I2D, DOUBLES, 0);
            s = s.mul(top.reinterpretAsFloats().convertShape(F2D, DOUBLES, 0)).mul(unit);
            DoubleVector c = (DoubleVector) accumulator.convertShape(F2D, DOUBLES, 0);
            c = c.blend(0, c.abs().compare(LT, joint.mul(droppedBelow)));

            DoubleVector magic = joint.mul(0x1.8p20);
            DoubleVector nearS = s.add(magic).sub(magic);
            nearS = nearS.blend(nearS.sub(joint.mul(0x1p-32)), nearS.compare(GT, s));
            magic = joint.mul(0x1.8p52 * unit);
            DoubleVector nearC = c.add(magic).sub(magic);
            nearC = nearC.blend(nearC.sub(joint.mul(unit)), nearC.compare(GT, c));

            DoubleVector t = nearS.add(nearC);
            LongVector binade = t.reinterpretAsLongs().and(DOUBLE_EXPONENT);
            magic = binade.reinterpretAsDoubles().mul(0x1.8p21);
            DoubleVector nearT = t.add(magic).sub(magic);
            nearT = nearT.blend(nearT.sub(binade.reinterpretAsDoubles().mul(0x1p-31)), nearT.compare(GT, t));
            ((FloatVector) nearT.convertShape(D2F, HALF_FLOATS, 0)).intoArray(sums, i);
        }
    }
}
