package dev.fewbits.internal.vector;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Rounding;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import java.lang.foreign.MemorySegment;

/** Turns codes in memory into f32 values, and in the same loop finds their ranges or applies their scales. */
interface Decoder {
    Specializer<Plan, Decoder> LOOPS = new Specializer<>(Decoder.class, DecodeLoop.class);

    /** What the loop does besides decoding. */
    enum Job {
        NOTHING,
        FIND_MAGNITUDES,
        FIND_RANGES,
        SCALE
    }

    /**
     * What a loop is specialized for.
     *
     * @param memory the class of the segments that are read, whose accesses the JIT can then resolve
     * @param run the elements in one of the {@link Runs}
     */
    record Plan(Format format, Class<? extends MemorySegment> memory, Job job, int run, ZeroPoint zeroPoint) {}

    /**
     * Decodes {@code count} codes, and more up to the end of a run or vector. Each takes {@link CodeBuffer#bytesPerCode}.
     *
     * @return whether all scaled values are finite, without which they are not to be trusted
     */
    boolean decode(MemorySegment codes, long offset, int count, Runs runs, float[] values, int first);

    static boolean handles(Format format) {
        return format.fitsF32()
                && (format.bits() <= Byte.SIZE
                        || Encoder.handles(format, Rounding.NEAREST_EVEN)
                        || format.equals(Formats.F32));
    }
}
