package dev.fewbits.tensor;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Overflow;
import java.lang.foreign.SegmentAllocator;

/**
 * What {@link Tensor}'s own methods need of the Java backend, which lies above this package and provides it as a service.
 * Programs neither call nor implement it.
 */
public interface Caster {
    /** Rounds to nearest-even. */
    Tensor cast(Tensor source, Format format, Overflow overflow, SegmentAllocator memory);
}
