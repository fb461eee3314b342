package dev.fewbits.hip.internal.kernels;

import dev.fewbits.chips.Fragment;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.hip.internal.runtime.Program;
import dev.fewbits.hip.internal.runtime.Struct;
import dev.fewbits.internal.gemm.Schedule;
import java.util.List;
import java.util.Map;

/** Hopper's warp-group instruction. */
final class WgmmaKernel extends MatrixKernel {
    private static final Map<Format, String> TYPES = Map.of(
            Formats.E4M3FN, "e4m3", Formats.E5M2, "e5m2", Formats.INT8, "s8", Formats.F16, "f16", Formats.BF16, "bf16");

    // As in gemm_wgmma.hip.
    private static final int SIDE = 128;
    private static final int STAGES = 4;
    private static final int THREADS = 384;
    private static final int STAGE_ALIGNMENT = 1024;

    // The copy engine needs rows that are a multiple of 16 bytes.
    private static final int ROW_MULTIPLE = 16;

    WgmmaKernel() {
        super("wgmma", List.of("sm_90"), List.copyOf(TYPES.keySet()), Scaling.AFTERWARDS);
    }

    @Override
    boolean uses(Fragment fragment) {
        return fragment.m() == 64;
    }

    @Override
    Program program(Schedule schedule, Fragment fragment) {
        List<Format> inputs = inputs(schedule);
        boolean integers = inputs.getFirst() instanceof IntFormat;
        int bytes = inputs.getFirst().bits() / Byte.SIZE;
        String types = (integers ? "s32." : "f32.") + TYPES.get(inputs.getFirst()) + "." + TYPES.get(inputs.getLast());
        boolean wholeTiles = schedule.intervals.stream().allMatch(interval -> interval.from() * bytes % SIDE == 0);
        return Program.of("gemm_wgmma.hip")
                .with("WGMMA", "\"k" + fragment.k() + "." + types + "\"")
                .with("WGMMA_FLAGS", integers ? "\"\"" : bytes == 1 ? "\", 1, 1\"" : "\", 1, 1, 0, 0\"")
                .with("ELEMENT_BYTES", bytes)
                .with("INTEGERS", integers ? 1 : 0)
                .with("STEPS", wholeTiles ? 4 : 1);
    }

    @Override
    void launch(Job job, Schedule schedule, Program program, long result) {
        Gemm gemm = schedule.gemm;
        int halves = program.definitions().contains("ONE_INTERVAL") ? 2 : 1;
        Struct arguments = new Struct()
                .struct(map(job, gemm.a()))
                .struct(map(job, gemm.b()))
                .struct(new Products(job, schedule, 2 * SIDE).writingTo(result));
        int tiles = Math.toIntExact(Math.ceilDiv(gemm.m(), SIDE) * Math.ceilDiv(gemm.n(), halves * SIDE));
        int sharedBytes = STAGES * (1 + halves) * SIDE * SIDE + STAGE_ALIGNMENT;
        job.launchExactly(program, "gemm_wgmma", tiles, THREADS, sharedBytes, arguments);
    }

    private static Struct map(Job job, Operand operand) {
        Rows rows = rows(job, operand, ROW_MULTIPLE);
        return job.device.tensorMap(rows.address(), operand.elements().rows(), rows.pitch());
    }
}
