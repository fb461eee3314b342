package dev.fewbits.internal.engine;

import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/**
 * Heap memory for results, every byte of which the workers are about to write. Java clears a new array on one thread, which
 * takes longer than many threads need to fill it. The JDK can skip that, if it is started with {@code --add-exports
 * java.base/jdk.internal.misc=ALL-UNNAMED}; otherwise this is {@link Tensor#HEAP}.
 */
final class Uncleared {
    private static final long SMALLEST = 1 << 22;
    private static final long LARGEST = 1L << 33;

    private Uncleared() {}

    static MemorySegment allocate(long bytes, long alignment) {
        if (bytes < SMALLEST
                || bytes > LARGEST
                || !Object.class.getModule().isExported("jdk.internal.misc", Uncleared.class.getModule())) {
            return Tensor.HEAP.allocate(bytes, alignment);
        }
        return MemorySegment.ofArray(Words.allocate((int) Math.ceilDiv(bytes, Long.BYTES)))
                .asSlice(0, bytes, alignment);
    }

    private static final class Words {
        private static final MethodHandle ALLOCATE = find();

        // Only code from the optimizing compiler skips the clearing, and the JIT goes by the number of calls.
        private static final int MOST_EMPTY_CALLS = 10_000;

        private static MethodHandle find() {
            try {
                Class<?> unsafe = Class.forName("jdk.internal.misc.Unsafe");
                return MethodHandles.lookup()
                        .unreflect(unsafe.getMethod("allocateUninitializedArray", Class.class, int.class))
                        .bindTo(unsafe.getMethod("getUnsafe").invoke(null));
            } catch (ReflectiveOperationException e) {
                throw new LinkageError(
                        "this JDK cannot skip clearing: drop --add-exports java.base/jdk.internal.misc", e);
            }
        }

        static long[] allocate(int count) {
            for (int calls = Math.min(count >> 9, MOST_EMPTY_CALLS); calls > 0; calls--) {
                uncleared(0);
            }
            return uncleared(count);
        }

        private static long[] uncleared(int count) {
            try {
                return (long[]) (Object) ALLOCATE.invokeExact(long.class, count);
            } catch (RuntimeException | Error e) {
                throw e;
            } catch (Throwable e) {
                throw new AssertionError(e);
            }
        }
    }
}
