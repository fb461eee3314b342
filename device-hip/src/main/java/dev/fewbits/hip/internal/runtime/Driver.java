package dev.fewbits.hip.internal.runtime;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.fewbits.backend.UnavailableException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.function.Consumer;

/**
 * The calls that HIP and the CUDA driver share under different names. Every status is checked. Device addresses and
 * handles are plain numbers, and every call but a launch returns when its work is done. Kernels run on the default stream.
 */
abstract sealed class Driver permits HipDriver, CudaDriver {
    /** Each call's name in HIP and in CUDA. */
    private enum Call {
        ALLOCATE("hipMalloc", "cuMemAlloc_v2"),
        FREE("hipFree", "cuMemFree_v2"),
        ALLOCATE_PINNED("hipHostMalloc", "cuMemHostAlloc"),
        FREE_PINNED("hipHostFree", "cuMemFreeHost"),
        MEMORY_INFO("hipMemGetInfo", "cuMemGetInfo_v2"),
        UPLOAD("hipMemcpyHtoDAsync", "cuMemcpyHtoDAsync_v2"),
        DOWNLOAD("hipMemcpyDtoH", "cuMemcpyDtoH_v2"),
        COPY("hipMemcpyDtoD", "cuMemcpyDtoD_v2"),
        FILL("hipMemsetD8", "cuMemsetD8_v2"),
        LOAD("hipModuleLoadData", "cuModuleLoadData"),
        UNLOAD("hipModuleUnload", "cuModuleUnload"),
        FUNCTION("hipModuleGetFunction", "cuModuleGetFunction"),
        LAUNCH("hipModuleLaunchKernel", "cuLaunchKernel"),
        CREATE_STREAM("hipStreamCreateWithFlags", "cuStreamCreate"),
        DESTROY_STREAM("hipStreamDestroy", "cuStreamDestroy_v2"),
        SYNCHRONIZE("hipStreamSynchronize", "cuStreamSynchronize"),
        CREATE_EVENT("hipEventCreateWithFlags", "cuEventCreate"),
        RECORD_EVENT("hipEventRecord", "cuEventRecord"),
        ELAPSED("hipEventElapsedTime", "cuEventElapsedTime"),
        DESTROY_EVENT("hipEventDestroy", "cuEventDestroy_v2");

        final String hip;
        final String cuda;

        Call(String hip, String cuda) {
            this.hip = hip;
            this.cuda = cuda;
        }
    }

    private static final int OUT_OF_MEMORY = 2;
    private static final int NON_BLOCKING = 1;
    private static final long DEFAULT_STREAM = 0;

    final NativeLibrary library;

    Driver(NativeLibrary library) {
        this.library = library;
    }

    /** The device's product name. */
    abstract String product();

    /** What to compile for, features included, such as {@code gfx942:sramecc+:xnack-} or {@code sm_90a}. */
    abstract String target();

    abstract int version();

    /** The library that compiles for this runtime. */
    abstract NativeLibrary compiler(Settings settings);

    abstract String errorName(int status);

    /** Points the calling thread at the device, and returns the status. */
    abstract int bindThread();

    /** Launches a kernel whose only parameter is the struct in {@code arguments}. */
    abstract void launch(long function, int groups, int threads, int sharedBytes, MemorySegment arguments);

    abstract void close();

    /** Refuses a device that the runtime does not have. */
    final void requireDevice(int startStatus, String countFunction, int ordinal) {
        if (startStatus != 0) {
            throw new UnavailableException(
                    "no device: " + library.location() + " loads, but starting it gives " + errorName(startStatus));
        }
        int count = (int) result(out -> require(countFunction, library.call(countFunction, out)));
        if (ordinal >= count) {
            throw new UnavailableException("no device: " + library.location() + " finds " + count
                    + ", counted from 0, and FEWBITS_GPU asks for number " + ordinal);
        }
    }

    final void require(String function, int status) {
        if (status != 0) {
            throw new UnavailableException("the GPU failed: " + function + " gives " + errorName(status));
        }
    }

    /** The number, of up to 64 bits, that a call leaves in an out parameter. */
    static long result(Consumer<MemorySegment> call) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment out = arena.allocate(JAVA_LONG);
            call.accept(out);
            return out.get(JAVA_LONG, 0);
        }
    }

    // Binding each time lets any thread call, and a virtual one move between calls.
    final void checked(String function, Object... arguments) {
        require("selecting the device", bindThread());
        require(function, library.call(function, arguments));
    }

    private void checked(Call call, Object... arguments) {
        checked(nameOf(call), arguments);
    }

    private String nameOf(Call call) {
        return this instanceof HipDriver ? call.hip : call.cuda;
    }

    /** The address of new memory, or 0 if there is not enough. */
    final long allocate(long bytes) {
        return result(out -> {
            require("selecting the device", bindThread());
            int status = library.call(nameOf(Call.ALLOCATE), out, bytes);
            if (status == OUT_OF_MEMORY) {
                out.set(JAVA_LONG, 0, 0);
            } else {
                require(nameOf(Call.ALLOCATE), status);
            }
        });
    }

    final void free(long address) {
        checked(Call.FREE, address);
    }

    /** Host memory that the device can read and write by itself. */
    final MemorySegment allocatePinned(long bytes) {
        return MemorySegment.ofAddress(result(out -> checked(Call.ALLOCATE_PINNED, out, bytes, 0)))
                .reinterpret(bytes);
    }

    final void freePinned(MemorySegment memory) {
        checked(Call.FREE_PINNED, memory);
    }

    final long freeBytes() {
        return result(free -> result(total -> checked(Call.MEMORY_INFO, free, total)));
    }

    final long totalBytes() {
        return result(total -> result(free -> checked(Call.MEMORY_INFO, free, total)));
    }

    /** A stream that neither waits for kernels nor holds them up. */
    final long createStream() {
        return result(out -> checked(Call.CREATE_STREAM, out, NON_BLOCKING));
    }

    final void destroyStream(long stream) {
        checked(Call.DESTROY_STREAM, stream);
    }

    final void upload(long target, MemorySegment source, long stream) {
        checked(Call.UPLOAD, target, source, source.byteSize(), stream);
        checked(Call.SYNCHRONIZE, stream);
    }

    final void download(MemorySegment target, long source) {
        checked(Call.DOWNLOAD, target, source, target.byteSize());
    }

    final void copy(long target, long source, long bytes) {
        checked(Call.COPY, target, source, bytes);
        checked(Call.SYNCHRONIZE, DEFAULT_STREAM);
    }

    final void clear(long target, long bytes) {
        checked(Call.FILL, target, (byte) 0, bytes);
        checked(Call.SYNCHRONIZE, DEFAULT_STREAM);
    }

    final long load(MemorySegment code) {
        return result(out -> checked(Call.LOAD, out, code));
    }

    final void unload(long module) {
        checked(Call.UNLOAD, module);
    }

    final long function(long module, String name) {
        try (Arena arena = Arena.ofConfined()) {
            return result(out -> checked(Call.FUNCTION, out, module, arena.allocateFrom(name)));
        }
    }

    final void launchWith(
            long function, int groups, int threads, int sharedBytes, MemorySegment parameters, MemorySegment extra) {
        checked(Call.LAUNCH, function, groups, 1, 1, threads, 1, 1, sharedBytes, DEFAULT_STREAM, parameters, extra);
    }

    /** Waits for the work that {@code submit} queues, and returns its time on the device's own clock. */
    final Duration time(Runnable submit) {
        long start = result(out -> checked(Call.CREATE_EVENT, out, 0));
        long end = result(out -> checked(Call.CREATE_EVENT, out, 0));
        try {
            checked(Call.RECORD_EVENT, start, DEFAULT_STREAM);
            try {
                submit.run();
                checked(Call.RECORD_EVENT, end, DEFAULT_STREAM);
            } finally {
                checked(Call.SYNCHRONIZE, DEFAULT_STREAM);
            }
            float millis = Float.intBitsToFloat((int) result(out -> checked(Call.ELAPSED, out, start, end)));
            return Duration.ofNanos(Math.round(millis * 1e6));
        } finally {
            checked(Call.DESTROY_EVENT, start);
            checked(Call.DESTROY_EVENT, end);
        }
    }
}
