package dev.fewbits.hip;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Request;
import dev.fewbits.backend.UnavailableException;
import dev.fewbits.chips.Architecture;
import dev.fewbits.hip.internal.kernels.EarlyUpload;
import dev.fewbits.hip.internal.kernels.Engine;
import dev.fewbits.hip.internal.kernels.Selection;
import dev.fewbits.hip.internal.runtime.Device;
import dev.fewbits.hip.internal.runtime.Settings;
import java.lang.foreign.SegmentAllocator;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Runs requests on an AMD or NVIDIA GPU, with the bits of the emulation. Tensors on the host are copied over for each
 * request; a {@link DeviceArena} keeps them there. Any number of threads may use it. Their kernels take turns, and
 * the next request's source is sent meanwhile.
 */
public final class HipBackend implements Backend {
    static final String NAME = "hip";

    private final Device device;
    private final Engine engine;
    private final String description;
    // A request holds the entrance while it sends its source, and takes its turn from there. Closing takes both.
    private final ReentrantLock entrance = new ReentrantLock();
    private final ReentrantLock turn = new ReentrantLock();
    private boolean closed;

    private HipBackend(Settings settings) {
        Settings.Kernels kernels = settings.kernels();
        device = Device.open(settings);
        engine = new Engine(device, kernels);
        description = device.toString();
    }

    /**
     * Opens the first GPU, or the one that {@code FEWBITS_GPU} numbers.
     *
     * @throws UnavailableException if there is no library or no device, naming what was tried
     */
    public static HipBackend open() {
        return open(System.getenv());
    }

    /** As {@link #open()}, with these variables in place of the process's environment. */
    public static HipBackend open(Map<String, String> environment) {
        return new HipBackend(new Settings(Map.copyOf(environment)));
    }

    @Override
    public String name() {
        return NAME;
    }

    public Architecture architecture() {
        return device.architecture();
    }

    @Override
    public Optional<Architecture> chip() {
        return Optional.of(architecture());
    }

    @Override
    public int requestsAtOnce() {
        return 2;
    }

    /** A place on the device for tensors. */
    public DeviceArena newArena() {
        return new DeviceArena(this);
    }

    @Override
    public Optional<String> refusal(Request<?> request) {
        return Selection.refusal(request);
    }

    /** The kernels asked on this device, in order. It runs the known-answer tests that the request would. */
    public List<KernelChoice> choices(Request<?> request) {
        return inTurn(engine -> KernelChoice.of(architecture(), request, engine.veto));
    }

    /** {@inheritDoc} With a {@link DeviceArena} as the memory, the result stays on the device. */
    @Override
    public <R> R run(Request<R> request, SegmentAllocator memory) {
        return request.resultType().cast(submit(request, memory).result());
    }

    /** Runs a request, drops the result, and returns the time between device events around its kernels. */
    public Duration time(Request<?> request) {
        try (DeviceArena results = newArena()) {
            return submit(request, results).kernelTime();
        }
    }

    private Engine.Answer submit(Request<?> request, SegmentAllocator memory) {
        refusal(request).ifPresent(reason -> {
            throw new UnavailableException(reason);
        });
        if (turn.isHeldByCurrentThread()) {
            // An allocator has called, and whoever holds the entrance waits for this very turn.
            return engine.run(request, Optional.empty(), memory);
        }
        entrance.lock();
        try {
            requireOpen();
            Optional<EarlyUpload> source = EarlyUpload.of(request, device.memory());
            return inTurn(engine -> {
                // Any other request keeps the next one out, since it may need all the memory.
                source.ifPresent(_ -> entrance.unlock());
                try {
                    return engine.run(request, source, memory);
                } finally {
                    source.ifPresent(EarlyUpload::release);
                }
            });
        } finally {
            if (entrance.isHeldByCurrentThread()) {
                entrance.unlock();
            }
        }
    }

    private void requireOpen() {
        if (closed) {
            throw new IllegalStateException("the hip backend is closed");
        }
    }

    <T> T inTurn(Function<Engine, T> work) {
        turn.lock();
        try {
            requireOpen();
            return work.apply(engine);
        } finally {
            turn.unlock();
        }
    }

    /** Does nothing once the backend is closed, since that has freed everything. */
    void ifOpen(Consumer<Engine> work) {
        turn.lock();
        try {
            if (!closed) {
                work.accept(engine);
            }
        } finally {
            turn.unlock();
        }
    }

    /** Frees all device memory, that of open arenas included. */
    @Override
    public void close() {
        entrance.lock();
        try {
            ifOpen(_ -> {
                closed = true;
                device.close();
            });
        } finally {
            entrance.unlock();
        }
    }

    /** The product, its full target, its memory and the compiler. */
    @Override
    public String toString() {
        return description;
    }
}
