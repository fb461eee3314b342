package dev.fewbits.hip.internal.kernels;

import dev.fewbits.hip.internal.runtime.Program;
import dev.fewbits.internal.Shapes;
import dev.fewbits.tensor.Tensor;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.LongPredicate;

/**
 * A small request, run once on a device to show that an instruction does what a kernel takes it to do.
 *
 * @param program what is tested; the verdict holds for all work that compiles to it
 * @param run runs the request in a job of its own, and says how the result is wrong, if it is
 */
record KnownAnswer(Program program, Function<Job, Optional<String>> run) {
    /** The first element in which two results differ. */
    static Optional<String> difference(Tensor expected, Tensor actual) {
        return difference(expected, actual, index -> expected.code(index) != actual.code(index));
    }

    static Optional<String> difference(Tensor expected, Tensor actual, LongPredicate differs) {
        for (long index = 0; index < expected.size(); index++) {
            if (differs.test(index)) {
                return Optional.of(String.format(
                        Locale.ROOT,
                        "at %s it gives %s (0x%X), not %s (0x%X)",
                        Shapes.describeIndex(expected.shape(), index),
                        actual.get(index),
                        actual.code(index),
                        expected.get(index),
                        expected.code(index)));
            }
        }
        return Optional.empty();
    }
}
