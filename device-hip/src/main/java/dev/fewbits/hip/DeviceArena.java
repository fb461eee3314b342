package dev.fewbits.hip;

import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.ArrayList;
import java.util.List;

/**
 * Memory on a GPU. Its tensors are ordinary {@link Tensor}s, which go into requests beside those of the host, but only
 * the backend that made it can read them: reading one from Java throws an {@link IllegalStateException}. Views, such as
 * a reshape or a slice of the first axis, work.
 *
 * <pre>{@code
 * try (HipBackend gpu = HipBackend.open(); DeviceArena arena = gpu.newArena()) {
 *     QuantizedTensor w = gpu.run(Quantize.of(arena.upload(weights), scheme), arena);
 *     Tensor y = gpu.run(Gemm.of(x, w));
 * }
 * }</pre>
 */
public final class DeviceArena implements SegmentAllocator, AutoCloseable {
    private final HipBackend backend;
    private final List<MemorySegment> segments = new ArrayList<>();
    private boolean closed;

    DeviceArena(HipBackend backend) {
        this.backend = backend;
    }

    /** Device memory, which is aligned for every format and is not cleared. */
    @Override
    public MemorySegment allocate(long byteSize, long byteAlignment) {
        if (byteSize < 0) {
            throw new IllegalArgumentException("cannot allocate " + byteSize + " bytes");
        }
        return backend.inTurn(engine -> {
            if (closed) {
                throw new IllegalStateException("the device arena is closed");
            }
            if (byteSize == 0) {
                return MemorySegment.NULL;
            }
            segments.add(engine.residents.allocate(byteSize));
            return segments.getLast();
        });
    }

    /** A copy in this arena. */
    public Tensor upload(Tensor tensor) {
        return backend.inTurn(engine -> engine.residents.copy(tensor, this));
    }

    public QuantizedTensor upload(QuantizedTensor tensor) {
        return backend.inTurn(engine -> engine.residents.copy(tensor, this));
    }

    /** A copy on the heap, of a tensor in any of the backend's arenas. */
    public Tensor download(Tensor tensor) {
        return backend.inTurn(engine -> engine.residents.copy(tensor, Tensor.HEAP));
    }

    public QuantizedTensor download(QuantizedTensor tensor) {
        return backend.inTurn(engine -> engine.residents.copy(tensor, Tensor.HEAP));
    }

    /** Releases its tensors. A request that still names one is refused. */
    @Override
    public void close() {
        backend.ifOpen(engine -> {
            closed = true;
            while (!segments.isEmpty()) {
                engine.residents.release(segments.removeLast());
            }
        });
    }
}
