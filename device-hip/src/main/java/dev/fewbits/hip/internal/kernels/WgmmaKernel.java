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
import java.util.stream.IntStream;

/** Hopper's warp-group instruction. */
final class WgmmaKernel extends MatrixKernel {
    private static final Map<Format, String> TYPES = Map.of(
            Formats.E4M3FN, "e4m3", Formats.E5M2, "e5m2", Formats.INT8, "s8", Formats.F16, "f16", Formats.BF16, "bf16");

    // As in gemm_wgmma.hip.
    private static final int SIDE = 128;
    private static final int RING_BYTES = 12 * SIDE * SIDE;
    private static final int CLUSTER = 2;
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
                .with("BLOCK_SCALES", !integers && hasBlockScales(schedule, SIDE / bytes) ? 1 : 0)
                .with("ORDER", GemmArguments.order(schedule))
                .with("STEPS", wholeTiles ? 4 : 1);
    }

    @Override
    void launch(Job job, Schedule schedule, Program program, long result) {
        Gemm gemm = schedule.gemm;
        int halves = program.definitions().contains("ONE_INTERVAL") ? 2 : 1;
        Struct arguments = new Struct()
                .struct(map(job, gemm.a()))
                .struct(map(job, gemm.b()))
                .struct(new GemmArguments(job, schedule, 2 * SIDE).writingTo(result));
        int tiles = Math.toIntExact(
                CLUSTER * Math.ceilDiv(gemm.m(), CLUSTER * SIDE) * Math.ceilDiv(gemm.n(), halves * SIDE));
        job.launchExactly(
                program,
                "gemm_wgmma",
                Math.min(tiles, job.device.multiprocessors() / CLUSTER * CLUSTER),
                THREADS,
                RING_BYTES + STAGE_ALIGNMENT,
                arguments);
    }

    /** Whether each stage of so many products is a segment, in which a tile's rows of B have one scale. */
    private static boolean hasBlockScales(Schedule schedule, int stage) {
        return schedule.segmentStarts.length > 1
                && !schedule.promotes
                && IntStream.range(0, schedule.intervals.size())
                        .allMatch(i -> schedule.intervals.get(i).from() == i * stage)
                && Math.ceilDiv(schedule.gemm.k(), stage) == schedule.intervals.size()
                && schedule.gemm
                        .b()
                        .quantized()
                        .map(b -> b.scheme().granularity().blockRows() % SIDE == 0)
                        .orElse(false);
    }

    private static Struct map(Job job, Operand operand) {
        Rows rows = rows(job, operand, ROW_MULTIPLE);
        return job.device.tensorMap(rows.address(), operand.elements().rows(), rows.pitch());
    }
}
