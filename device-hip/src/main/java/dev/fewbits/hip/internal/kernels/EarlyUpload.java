package dev.fewbits.hip.internal.kernels;

import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Measure;
import dev.fewbits.backend.MeasureAll;
import dev.fewbits.backend.Quantize;
import dev.fewbits.backend.Request;
import dev.fewbits.hip.internal.runtime.DeviceMemory;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/** A request's source, sent to the device while the kernels of the request before it may still run. */
public record EarlyUpload(MemorySegment data, DeviceMemory memory, long address) {
    // Two requests then hold memory at once, and a search for scales may need a hundred times its source.
    private static final int SHARES_OF_FREE_MEMORY = 128;

    /** Sends the source, if the request has one on the host that leaves plenty of room. */
    public static Optional<EarlyUpload> of(Request<?> request, DeviceMemory memory) {
        return sourceOf(request)
                .map(Tensor::data)
                .filter(data -> data.scope().isAlive() && data.byteSize() > 0)
                .filter(data -> data.byteSize() <= memory.freeBytes() / SHARES_OF_FREE_MEMORY)
                .map(data -> send(data, memory));
    }

    private static Optional<Tensor> sourceOf(Request<?> request) {
        return switch (request) {
            case Cast cast -> Optional.of(cast.source());
            case Quantize quantize -> Optional.of(quantize.source());
            case Measure measure -> sourceOf(measure.quantization());
            case MeasureAll all -> Optional.of(all.source());
            default -> Optional.empty();
        };
    }

    private static EarlyUpload send(MemorySegment data, DeviceMemory memory) {
        long address = memory.allocate(data.byteSize());
        try {
            memory.upload(address, data);
            return new EarlyUpload(data, memory, address);
        } catch (RuntimeException | Error e) {
            memory.release(address);
            throw e;
        }
    }

    public void release() {
        memory.release(address);
    }
}
