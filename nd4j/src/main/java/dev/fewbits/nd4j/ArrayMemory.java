package dev.fewbits.nd4j;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.Map;
import java.util.function.Supplier;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.concurrency.AffinityManager.Location;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.workspace.ND4JWorkspaceException;
import org.nd4j.linalg.workspace.WorkspaceUtils;

/** Sees an array's native memory as a tensor. */
final class ArrayMemory {
    private static final Map<DataType, Format> FORMATS = Map.of(
            DataType.DOUBLE, Formats.F64,
            DataType.FLOAT, Formats.F32,
            DataType.FLOAT16, Formats.F16,
            DataType.BFLOAT16, Formats.BF16,
            DataType.INT8, Formats.INT8,
            DataType.UINT8, Formats.UINT8,
            DataType.INT32, Formats.INT32);

    private ArrayMemory() {}

    /** The array's values, without a copy if they are row-major. It must not be used once the array's workspace is left. */
    static Tensor borrow(INDArray array) {
        requireAlive(array);
        Format format = FORMATS.get(array.dataType());
        if (format == null) {
            throw new BadInputException(
                    "fewbits has no format for ND4J's " + array.dataType() + ": use castTo(DataType.FLOAT)");
        }
        if (array.isEmpty() || array.length() == 0) {
            // ND4J's shapeless empty array has rank 0, which elsewhere means one element.
            return Tensor.of(format, MemorySegment.NULL, array.rank() == 0 ? new long[] {0} : array.shape());
        }
        INDArray dense = isRowMajor(array) ? array : outsideWorkspaces(() -> array.dup('c'));
        Nd4j.getExecutioner().commit();
        Nd4j.getAffinityManager().ensureLocation(dense, Location.HOST);
        return Tensor.of(format, segment(dense, Tensor.byteSize(format, dense.shape())), dense.shape());
    }

    static void requireAlive(INDArray array) {
        if (array.wasClosed()) {
            throw new BadInputException("the array has been closed, and its memory is gone: dup() it before closing");
        }
        try {
            WorkspaceUtils.assertValidArray(array, null);
        } catch (ND4JWorkspaceException e) {
            throw new BadInputException(
                    "the array's workspace has been left, and its memory may be reused: detach() it inside the workspace",
                    e);
        }
    }

    /** By its strides, since the order flag of a view says nothing of them. */
    static boolean isRowMajor(INDArray array) {
        long expected = 1;
        for (int axis = array.rank() - 1; axis >= 0; axis--) {
            if (array.size(axis) > 1 && array.stride()[axis] != expected) {
                return false;
            }
            expected *= array.size(axis);
        }
        return true;
    }

    /** A new row-major array whose contents are undefined, for {@link #writable}. */
    static INDArray allocate(Format format, long... shape) {
        DataType type = FORMATS.entrySet().stream()
                .filter(entry -> entry.getValue().equals(format))
                .map(Map.Entry::getKey)
                .findFirst()
                .orElseThrow(() -> new BadInputException("ND4J has no type for " + format + ": cast it to f32 first"));
        return Nd4j.createUninitialized(type, shape, 'c');
    }

    static MemorySegment writable(INDArray allocated) {
        MemorySegment memory = borrow(allocated).data();
        if (memory.byteSize() > 0) {
            Nd4j.getAffinityManager().tagLocation(allocated, Location.HOST);
        }
        return memory;
    }

    // ND4J frees an array's memory once the array is unreachable. The cleanup action holds it for as long as the
    // segment lives.
    @SuppressWarnings("ReachabilityFenceUsage")
    private static MemorySegment segment(INDArray dense, long bytes) {
        return MemorySegment.ofAddress(dense.data().addressPointer().address())
                .reinterpret(bytes, Arena.ofAuto(), _ -> Reference.reachabilityFence(dense));
    }

    static <T> T outsideWorkspaces(Supplier<T> work) {
        try (MemoryWorkspace _ = Nd4j.getWorkspaceManager().scopeOutOfWorkspaces()) {
            return work.get();
        }
    }
}
