package dev.fewbits.hip.internal.runtime;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** libamdhip64, from ROCm 6 on. */
final class HipDriver extends Driver {
    // hipDeviceProp_tR0600. The function without that suffix fills in an older struct.
    private static final long PROPERTIES_BYTES = 1472;
    private static final long ARCHITECTURE_OFFSET = 1160;

    private static final long BUFFER_POINTER = 1;
    private static final long BUFFER_SIZE = 2;
    private static final long END = 3;

    private final int ordinal;
    private final String product;
    private final String target;

    HipDriver(NativeLibrary library, int ordinal) {
        super(library);
        this.ordinal = ordinal;
        requireDevice(library.call("hipInit", 0), "hipGetDeviceCount", ordinal);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment properties = arena.allocate(PROPERTIES_BYTES, Long.BYTES);
            checked("hipGetDevicePropertiesR0600", properties, ordinal);
            product = properties.getString(0);
            target = properties.getString(ARCHITECTURE_OFFSET);
        }
    }

    @Override
    String product() {
        return product;
    }

    @Override
    String target() {
        return target;
    }

    @Override
    int version() {
        return (int) result(out -> checked("hipRuntimeGetVersion", out));
    }

    // Code from another release's compiler may not load.
    @Override
    NativeLibrary compiler(Settings settings) {
        return LibrarySearch.HIPRTC.loadFrom(library.folder("hipInit"), settings);
    }

    @Override
    String errorName(int status) {
        return library.callForText("hipGetErrorName", status) + " (" + status + ")";
    }

    @Override
    int bindThread() {
        return library.call("hipSetDevice", ordinal);
    }

    @Override
    void launch(long function, int groups, int threads, int sharedBytes, MemorySegment arguments) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment size = arena.allocateFrom(JAVA_LONG, arguments.byteSize());
            MemorySegment extra = arena.allocateFrom(
                    JAVA_LONG, BUFFER_POINTER, arguments.address(), BUFFER_SIZE, size.address(), END);
            launchWith(function, groups, threads, sharedBytes, MemorySegment.NULL, extra);
        }
    }

    @Override
    void close() {
        // HIP has no context of ours to release.
    }
}
