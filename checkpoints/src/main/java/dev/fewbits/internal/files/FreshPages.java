package dev.fewbits.internal.files;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** Zeroed memory whose pages are cleared by the thread that first touches each. An arena clears all on one thread. */
@SuppressWarnings("restricted")
final class FreshPages {
    private static final MethodHandle CALLOC = find("calloc", FunctionDescriptor.of(ADDRESS, JAVA_LONG, JAVA_LONG));
    private static final MethodHandle FREE = find("free", FunctionDescriptor.ofVoid(ADDRESS));

    private FreshPages() {}

    private static MethodHandle find(String name, FunctionDescriptor signature) {
        Linker linker = Linker.nativeLinker();
        return linker.downcallHandle(linker.defaultLookup().findOrThrow(name), signature);
    }

    static MemorySegment allocate(long bytes, Arena owner) {
        MemorySegment memory;
        try {
            memory = (MemorySegment) CALLOC.invokeExact(bytes, 1L);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
        if (memory.address() == 0) {
            throw new OutOfMemoryError("no room for " + bytes + " bytes");
        }
        return memory.reinterpret(bytes, owner, FreshPages::free);
    }

    private static void free(MemorySegment memory) {
        try {
            FREE.invokeExact(memory);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }
}
