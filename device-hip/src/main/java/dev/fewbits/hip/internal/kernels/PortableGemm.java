package dev.fewbits.hip.internal.kernels;

import dev.fewbits.chips.Architecture;
import dev.fewbits.chips.MatrixModel;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.hip.internal.runtime.Program;
import dev.fewbits.hip.internal.runtime.Struct;
import dev.fewbits.internal.gemm.Schedule;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.stream.Stream;

/** Every GEMM, with every accumulator model, on any architecture. */
final class PortableGemm implements Kernel<Schedule, Long> {
    // The columns of a thread. A model needs many registers for each.
    private static final int PLAIN_COLUMNS = 2;
    private static final int CHIP_COLUMNS = 1;
    private static final int PAIRED_COLUMNS = 2;

    static final Program PLAIN = Program.of("gemm_plain.hip").with("COLUMNS", PLAIN_COLUMNS);
    static final Program CHIP = Program.of("gemm_chip.hip").with("COLUMNS", CHIP_COLUMNS);
    static final Program PAIRED = Program.of("gemm_pairs.hip").with("COLUMNS", PAIRED_COLUMNS);

    // As in pairs.h and panels.h.
    private static final int PAIRED_STEP = 16;
    private static final int ROWS_OF_THREAD = 4;
    private static final int ROWS_OF_GROUP = 64;
    private static final int THREADS_ACROSS = 16;

    @Override
    public String name() {
        return "gemm-portable";
    }

    @Override
    public Optional<String> refusal(Architecture architecture, Schedule schedule) {
        return refusal(schedule.gemm);
    }

    static Optional<String> refusal(Gemm gemm) {
        return Stream.of(gemm.a(), gemm.b())
                .flatMap(operand -> operand.quantized().stream())
                .flatMap(quantized -> Rules.refusal(quantized.scheme()).stream())
                .findFirst()
                .or(() -> addendRefusal(gemm));
    }

    // The exact sum does not span the range of f64.
    private static Optional<String> addendRefusal(Gemm gemm) {
        return Stream.concat(gemm.start().stream(), gemm.bias().stream())
                .map(Tensor::format)
                .filter(format -> gemm.output().equals(Formats.INT32) && format instanceof FloatFormat)
                .filter(format -> !format.fitsF32())
                .findFirst()
                .map(format -> "an int32 result cannot start from or add " + format + ": cast that to int32");
    }

    @Override
    public void launch(Job job, Schedule schedule, Long result) {
        Gemm gemm = schedule.gemm;
        GemmArguments products = new GemmArguments(job, schedule, ROWS_OF_THREAD);
        boolean paired = sumsPairs(schedule);
        long[] a = paired ? products.pairPanels(gemm.a(), PAIRED_STEP) : products.valuePanels(gemm.a());
        long[] b = paired ? products.pairPanels(gemm.b(), PAIRED_STEP) : products.valuePanels(gemm.b());
        Struct panels = new Struct().struct(products.writingTo(result)).longs(a[0], b[0], a[1], b[1]);
        MatrixModel model = schedule.model;
        if (model != null && !paired) {
            String kernel = switch (model.sum()) {
                case DIRECT -> "gemm_direct";
                case GROUPED, MERGED, BLOCKS -> "gemm_grouped";
                case PAIRWISE -> "gemm_pairwise";
            };
            job.launch(
                    CHIP,
                    kernel,
                    threads(gemm, CHIP_COLUMNS),
                    new Struct().struct(panels).struct(parameters(model)));
        } else if (paired) {
            job.launch(PAIRED, "gemm_pairs", threads(gemm, PAIRED_COLUMNS), panels);
        } else if (schedule.roundsOnce || schedule.kind == Schedule.Kind.EXACT) {
            job.launch(PLAIN, schedule.roundsOnce ? "gemm_rounded_once" : "gemm_exact", gemm.m() * gemm.n(), panels);
        } else {
            String kernel = schedule.kind == Schedule.Kind.INTEGER ? "gemm_integer" : "gemm_f32";
            job.launch(PLAIN, kernel, threads(gemm, PLAIN_COLUMNS), panels);
        }
    }

    /** The Model of gemm_chip.hip. */
    @SuppressWarnings("EnumOrdinal") // its enums have the same order
    private static Struct parameters(MatrixModel model) {
        return new Struct()
                .pointerTo(MemorySegment.ofArray(model.positions()))
                .ints(model.span(), model.products(), model.group(), model.sum().ordinal())
                .ints(model.alignmentBits(), model.groupBits(), model.accumulatorBits())
                .ints(
                        model.cut().ordinal(),
                        model.join().ordinal(),
                        model.drop().orElse(-1),
                        model.sumBits().orElse(-1))
                .flag(model.roundsTowardZero())
                .ints(model.resultBits())
                .flag(model.flush() != MatrixModel.Flush.NONE)
                .ints(model.lowestExponent())
                .flag(model.productsOverflow())
                .ints(model.nanBits(), model.operandNanBits().orElse(0));
    }

    /** Whether it is an MI300's FP8 sum in whole steps, which gemm_pairs.hip does in integers. */
    private static boolean sumsPairs(Schedule schedule) {
        MatrixModel model = schedule.model;
        return model != null
                && model.multiplies(Formats.E4M3FNUZ, Formats.E4M3FNUZ)
                && model.chip().equals("cdna3")
                && schedule.intervals.stream().allMatch(interval -> interval.from() % PAIRED_STEP == 0);
    }

    private static long threads(Gemm gemm, int columns) {
        return Math.ceilDiv(gemm.m(), ROWS_OF_GROUP) * Math.ceilDiv(gemm.n(), THREADS_ACROSS * columns) * Job.THREADS;
    }
}
