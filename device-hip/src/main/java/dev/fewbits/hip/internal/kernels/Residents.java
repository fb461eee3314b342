package dev.fewbits.hip.internal.kernels;

import dev.fewbits.hip.internal.runtime.DeviceMemory;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.lang.foreign.ValueLayout;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/**
 * The tensors that live on a device. Their segments hold the device address in a scope that is already closed, so that
 * views and requests can be made of them, while a read from the host throws instead of crashing.
 */
public final class Residents {
    private final DeviceMemory memory;
    private final Map<MemorySegment.Scope, Long> addresses = new HashMap<>();

    Residents(DeviceMemory memory) {
        this.memory = memory;
    }

    /** A segment of this size that nothing can read. */
    public static MemorySegment opaque(long address, long bytes) {
        try (Arena arena = Arena.ofConfined()) {
            return MemorySegment.ofAddress(address).reinterpret(bytes, arena, null);
        }
    }

    public MemorySegment allocate(long bytes) {
        long address = memory.allocate(bytes);
        MemorySegment segment = opaque(address, bytes);
        addresses.put(segment.scope(), address);
        return segment;
    }

    public void release(MemorySegment segment) {
        memory.release(Objects.requireNonNull(addresses.remove(segment.scope())));
    }

    boolean holds(MemorySegment segment) {
        boolean held = addresses.containsKey(segment.scope());
        if (!held && !segment.scope().isAlive()) {
            throw new IllegalStateException(
                    "a tensor's memory is gone: its arena is closed, or it lives on another backend's device");
        }
        return held;
    }

    /** Copies between any two places. */
    public Tensor copy(Tensor source, SegmentAllocator allocator) {
        Tensor target = Tensor.allocate(source.format(), allocator, source.shape());
        MemorySegment from = source.data();
        MemorySegment to = target.data();
        if (from.byteSize() == 0) {
            return target;
        }
        if (holds(from) && holds(to)) {
            memory.copy(to.address(), from.address(), from.byteSize());
        } else if (holds(from)) {
            memory.download(to, from.address());
        } else if (holds(to)) {
            memory.upload(to.address(), from);
        } else {
            to.copyFrom(from);
        }
        return target;
    }

    /** A group index stays on the host, where it is checked. */
    public QuantizedTensor copy(QuantizedTensor source, SegmentAllocator allocator) {
        Scales from = source.scales();
        Scales to = Scales.of(copy(from.multipliers(), allocator));
        if (from.zeroPoints().isPresent()) {
            to = to.withZeroPoints(copy(from.zeroPoints().get(), allocator));
        }
        to = from.tensorScale().map(to::withTensorScale).orElse(to);
        to = from.groupIndex()
                .map(index -> index.data().toArray(ValueLayout.JAVA_INT_UNALIGNED))
                .map(to::withGroupIndex)
                .orElse(to);
        return QuantizedTensor.of(source.scheme(), copy(source.codes(), allocator), to);
    }

    Tensor onHost(Tensor tensor) {
        return holds(tensor.data()) ? copy(tensor, Tensor.HEAP) : tensor;
    }
}
