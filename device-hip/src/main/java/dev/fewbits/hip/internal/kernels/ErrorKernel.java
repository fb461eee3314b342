package dev.fewbits.hip.internal.kernels;

import dev.fewbits.backend.Compare;
import dev.fewbits.backend.CompareQuantized;
import dev.fewbits.backend.ErrorSums;
import dev.fewbits.hip.internal.runtime.Program;
import dev.fewbits.hip.internal.runtime.Struct;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.function.LongFunction;

/** Sums errors. The groups' totals are added on the host, in their order, so a shape always gives the same bits. */
final class ErrorKernel {
    static final String NAME = "errors-portable";
    static final Program PROGRAM = Program.of("errors.hip");

    private static final int PLAIN_TENSOR = 0;
    private static final int QUANTIZED_TENSOR = 1;
    private static final int ROUND_TRIP = 2;

    private static final int MOST_GROUPS = 2048;
    private static final int TALLY_WORDS = 9;

    private ErrorKernel() {}

    static ErrorSums compare(Job job, Compare compare) {
        Struct scaling =
                DequantizeKernel.scaling(job, KernelArguments.tensor(job, compare.reference()), compare.test());
        return sum(job, compare.reference(), scaling, PLAIN_TENSOR);
    }

    static ErrorSums compare(Job job, CompareQuantized compare) {
        Struct scaling =
                DequantizeKernel.scaling(job, KernelArguments.tensor(job, compare.reference()), compare.test());
        return sum(job, compare.reference(), scaling, QUANTIZED_TENSOR);
    }

    static ErrorSums roundTrip(Job job, Tensor source, Struct scaling) {
        return sum(job, source, scaling, ROUND_TRIP);
    }

    private static ErrorSums sum(Job job, Tensor reference, Struct scaling, int subject) {
        return sum(
                job,
                PROGRAM,
                "sum_errors",
                reference.size(),
                KernelArguments.octets(reference),
                tallies -> new Struct().struct(scaling).longs(tallies, subject));
    }

    /** Runs a kernel with a thread for each item, whose arguments hold the address of a Tally for each group. */
    static ErrorSums sum(
            Job job, Program program, String kernel, long elements, long items, LongFunction<Struct> arguments) {
        if (elements == 0) {
            return ErrorSums.NONE;
        }
        int groups = (int) Math.min(Math.ceilDiv(items, Job.THREADS), MOST_GROUPS);
        long[] words = new long[groups * TALLY_WORDS];
        long tallies = job.scratch((long) words.length * Long.BYTES);
        job.launchGroups(program, kernel, groups, Job.THREADS, arguments.apply(tallies));
        job.finish();
        job.device.memory().download(MemorySegment.ofArray(words), tallies);
        ErrorSums sums = ErrorSums.NONE;
        for (int at = 0; at < words.length; at += TALLY_WORDS) {
            ErrorSums group = new ErrorSums(
                    at == 0 ? elements : 0,
                    Double.longBitsToDouble(words[at]),
                    Double.longBitsToDouble(words[at + 1]),
                    Double.longBitsToDouble(words[at + 2]),
                    Double.longBitsToDouble(words[at + 3]),
                    words[at + 4],
                    words[at + 5],
                    words[at + 6],
                    words[at + 7],
                    words[at + 8]);
            sums = sums.plus(group, 0);
        }
        return sums;
    }
}
