package dev.fewbits.hip.internal.runtime;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** libcuda, from CUDA 12 on, in the device's primary context. */
final class CudaDriver extends Driver {
    private static final int MULTIPROCESSORS = 16;
    private static final int CAPABILITY_MAJOR = 75;
    private static final int CAPABILITY_MINOR = 76;
    private static final int MAX_DYNAMIC_SHARED_BYTES = 8;

    private static final int MAP_BYTES = 128;
    private static final int MAP_OF_UINT8 = 0;
    private static final int SWIZZLE_128_BYTES = 3;
    private static final int PROMOTE_128_BYTES = 2;

    private final int device;
    private final long context;

    CudaDriver(NativeLibrary library, int ordinal) {
        super(library);
        requireDevice(library.call("cuInit", 0), "cuDeviceGetCount", ordinal);
        device = (int) result(out -> require("cuDeviceGet", library.call("cuDeviceGet", out, ordinal)));
        String retain = "cuDevicePrimaryCtxRetain";
        context = result(out -> require(retain, library.call(retain, out, device)));
    }

    @Override
    String product() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment name = arena.allocate(256);
            checked("cuDeviceGetName", name, (int) name.byteSize(), device);
            return name.getString(0);
        }
    }

    @Override
    String target() {
        long capability = 10 * attribute(CAPABILITY_MAJOR) + attribute(CAPABILITY_MINOR);
        // Only the "a" target has wgmma.
        return "sm_" + capability + (capability == 90 ? "a" : "");
    }

    int multiprocessors() {
        return (int) attribute(MULTIPROCESSORS);
    }

    private long attribute(int attribute) {
        return result(out -> checked("cuDeviceGetAttribute", out, attribute, device));
    }

    @Override
    int version() {
        return (int) result(out -> checked("cuDriverGetVersion", out));
    }

    @Override
    NativeLibrary compiler(Settings settings) {
        return LibrarySearch.NVRTC.load(settings);
    }

    @Override
    String errorName(int status) {
        long name = result(out -> library.call("cuGetErrorName", status, out));
        return NativeLibrary.textAt(MemorySegment.ofAddress(name)) + " (" + status + ")";
    }

    @Override
    int bindThread() {
        return library.call("cuCtxSetCurrent", context);
    }

    @Override
    void launch(long function, int groups, int threads, int sharedBytes, MemorySegment arguments) {
        if (sharedBytes > 0) {
            checked("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED_BYTES, sharedBytes);
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment parameters = arena.allocateFrom(JAVA_LONG, arguments.address());
            launchWith(function, groups, threads, sharedBytes, parameters, MemorySegment.NULL);
        }
    }

    /** The copy engine's description of a matrix of bytes, read in swizzled boxes of 128 by 128 with zeros outside. */
    long[] tensorMap(long address, long rows, long pitch) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment map = arena.allocate(MAP_BYTES, MAP_BYTES);
            checked(
                    "cuTensorMapEncodeTiled",
                    map,
                    MAP_OF_UINT8,
                    2,
                    address,
                    arena.allocateFrom(JAVA_LONG, pitch, rows),
                    arena.allocateFrom(JAVA_LONG, pitch),
                    arena.allocateFrom(JAVA_INT, 128, 128),
                    arena.allocateFrom(JAVA_INT, 1, 1),
                    0,
                    SWIZZLE_128_BYTES,
                    PROMOTE_128_BYTES,
                    0);
            return map.toArray(JAVA_LONG);
        }
    }

    @Override
    void close() {
        checked("cuDevicePrimaryCtxRelease_v2", device);
    }
}
