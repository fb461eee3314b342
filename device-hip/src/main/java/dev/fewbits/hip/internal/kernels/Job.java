package dev.fewbits.hip.internal.kernels;

import dev.fewbits.formats.Format;
import dev.fewbits.hip.internal.runtime.Device;
import dev.fewbits.hip.internal.runtime.Program;
import dev.fewbits.hip.internal.runtime.Struct;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.time.Duration;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;

/**
 * One request's use of the device. Memory is taken and code is compiled while launches are only noted, and {@link
 * #finish} then issues them back to back, so that the device never waits for the host.
 */
final class Job implements AutoCloseable {
    /** The kernels found a value that the request refuses. They do not track which. */
    static final class Refused extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }

    static final int THREADS = 256;

    // HIP counts a launch's threads in 32 bits. The kernels loop over what is left.
    private static final int MOST_GROUPS = 1 << 22;
    private static final int ALIGNMENT = 16;
    private static final int STATUS_INTS = 3;

    final Device device;
    final SegmentAllocator results;

    /** The address of the kernels' Status. */
    final long status;

    private final Residents residents;
    private final List<Long> borrowed = new ArrayList<>();
    private final IdentityHashMap<MemorySegment, Long> inputs = new IdentityHashMap<>();
    private final List<Runnable> launches = new ArrayList<>();
    private final List<Runnable> deliveries = new ArrayList<>();
    private final int[] reported = new int[STATUS_INTS];
    private Duration kernelTime = Duration.ZERO;

    Job(Device device, Residents residents, SegmentAllocator results) {
        this.device = device;
        this.residents = residents;
        this.results = results;
        status = scratch(STATUS_INTS * Integer.BYTES);
        device.memory().clear(status, STATUS_INTS * Integer.BYTES);
    }

    /** Device memory until the job, or the part in hand, ends. */
    long scratch(long bytes) {
        borrowed.add(device.memory().allocate(bytes));
        return borrowed.getLast();
    }

    void use(EarlyUpload upload) {
        inputs.put(upload.data(), upload.address());
    }

    /** Where the kernels can read a tensor, aligned to 16 bytes. */
    long input(Tensor tensor) {
        return input(tensor.data());
    }

    long input(MemorySegment data) {
        return inputs.computeIfAbsent(data, this::bring);
    }

    private long bring(MemorySegment data) {
        if (data.byteSize() == 0) {
            return scratch(0);
        }
        boolean resident = residents.holds(data);
        if (resident && data.address() % ALIGNMENT == 0) {
            return data.address();
        }
        long address = scratch(data.byteSize());
        if (resident) {
            device.memory().copy(address, data.address(), data.byteSize());
        } else {
            device.memory().upload(address, data);
        }
        return address;
    }

    /** A tensor of the result. {@link #input} gives the address to write it at. */
    Tensor output(Format format, long... shape) {
        Tensor tensor = Tensor.allocate(format, results, shape);
        MemorySegment data = tensor.data();
        if (data.byteSize() > 0 && !(residents.holds(data) && data.address() % ALIGNMENT == 0)) {
            long address = scratch(data.byteSize());
            inputs.put(data, address);
            deliveries.add(
                    residents.holds(data)
                            ? () -> device.memory().copy(data.address(), address, data.byteSize())
                            : () -> device.memory().download(data, address));
        }
        return tensor;
    }

    /** Notes a launch with a thread for each item. */
    void launch(Program program, String kernel, long items, Struct arguments) {
        launchGroups(program, kernel, Math.ceilDiv(items, THREADS), THREADS, arguments);
    }

    /** Notes a launch of a kernel that loops if it gets fewer groups. */
    void launchGroups(Program program, String kernel, long groups, int threads, Struct arguments) {
        launchExactly(program, kernel, (int) Math.min(groups, MOST_GROUPS), threads, 0, arguments);
    }

    void launchExactly(Program program, String kernel, int groups, int threads, int sharedBytes, Struct arguments) {
        if (groups > 0) {
            long function = device.function(program, kernel);
            arguments.upload(this::input);
            launches.add(device.launch(function, groups, threads, sharedBytes, arguments));
        }
    }

    /** Runs what {@code part} notes, and gives back the memory that it took. */
    void runPart(Runnable part) {
        int kept = borrowed.size();
        part.run();
        flush();
        List<Long> taken = borrowed.subList(kept, borrowed.size());
        inputs.values().removeIf(taken::contains);
        taken.forEach(device.memory()::release);
        taken.clear();
    }

    private void flush() {
        if (!launches.isEmpty()) {
            kernelTime = kernelTime.plus(device.time(() -> launches.forEach(Runnable::run)));
            launches.clear();
        }
    }

    /** Runs the launches, and delivers the outputs. */
    void finish() {
        flush();
        device.memory().download(MemorySegment.ofArray(reported), status);
        if (reported[0] != 0) {
            throw new Refused();
        }
        deliveries.forEach(Runnable::run);
    }

    /** The tensor scale that the finished kernels found. */
    float tensorScale() {
        return Float.intBitsToFloat(reported[2]);
    }

    Duration kernelTime() {
        return kernelTime;
    }

    @Override
    public void close() {
        borrowed.forEach(device.memory()::release);
    }
}
