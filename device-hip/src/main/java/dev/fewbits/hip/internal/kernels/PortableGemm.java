package dev.fewbits.hip.internal.kernels;

import dev.fewbits.chips.Architecture;
import dev.fewbits.chips.MatrixModel;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.hip.internal.runtime.Program;
import dev.fewbits.hip.internal.runtime.Struct;
import dev.fewbits.internal.cpu.TileKernels;
import dev.fewbits.internal.gemm.Schedule;
import dev.fewbits.tensor.Tensor;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/** Every GEMM, with every accumulator model, on any architecture. */
final class PortableGemm implements Kernel<Schedule, Long> {
    // The columns of a thread. A model needs many registers for each.
    private static final int PLAIN_COLUMNS = Integer.getInteger("plain", 2);
    private static final int CHIP_COLUMNS = Integer.getInteger("chip", 1);

    static final Program PLAIN = Program.of("gemm_plain.hip").with("COLUMNS", PLAIN_COLUMNS);
    static final Program CHIP = Program.of("gemm_chip.hip").with("COLUMNS", CHIP_COLUMNS);

    // As in panels.h.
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
                .filter(format -> !TileKernels.fitsF32(format))
                .findFirst()
                .map(format -> "an int32 result cannot start from or add " + format + ": cast that to int32");
    }

    @Override
    public void launch(Job job, Schedule schedule, Long result) {
        Gemm gemm = schedule.gemm;
        Products products = new Products(job, schedule, ROWS_OF_THREAD);
        long[] a = products.valuePanels(gemm.a());
        long[] b = products.valuePanels(gemm.b());
        Struct panels = new Struct().struct(products.writingTo(result)).longs(a[0], b[0], a[1], b[1]);
        MatrixModel model = schedule.model;
        int columns = THREADS_ACROSS * (model == null ? PLAIN_COLUMNS : CHIP_COLUMNS);
        long tiled = Math.ceilDiv(gemm.m(), ROWS_OF_GROUP) * Math.ceilDiv(gemm.n(), columns) * Job.THREADS;
        if (model != null) {
            panels.ints(model.products(), model.alignmentBits(), model.resultBits(), model.lowestExponent());
            job.launch(CHIP, "gemm_" + model.step().name().toLowerCase(Locale.ROOT), tiled, panels);
            return;
        }
        panels.ints(0, 0, 0, 0);
        if (schedule.roundsOnce || schedule.kind == Schedule.Kind.EXACT) {
            job.launch(PLAIN, schedule.roundsOnce ? "gemm_rounded_once" : "gemm_exact", gemm.m() * gemm.n(), panels);
        } else {
            job.launch(PLAIN, schedule.kind == Schedule.Kind.INTEGER ? "gemm_integer" : "gemm_f32", tiled, panels);
        }
    }
}
