package dev.fewbits.hip.internal.kernels;

import dev.fewbits.chips.Fragment;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.hip.internal.runtime.Program;
import dev.fewbits.hip.internal.runtime.Struct;
import dev.fewbits.internal.gemm.Schedule;
import dev.fewbits.quant.Scheme;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** One of the instructions in amd_units.h. */
final class AmdMatrixKernel extends MatrixKernel {
    private static final Map<Format, String> TYPES = Map.of(
            Formats.E4M3FN, "fp8",
            Formats.E4M3FNUZ, "fp8",
            Formats.E5M2, "bf8",
            Formats.E5M2FNUZ, "bf8",
            Formats.E2M3, "fp6",
            Formats.E3M2, "bf6",
            Formats.E2M1, "fp4",
            Formats.INT8, "i8",
            Formats.F16, "f16",
            Formats.BF16, "bf16");
    private static final List<Format> FP8 = List.of(Formats.E4M3FN, Formats.E5M2, Formats.E4M3FNUZ, Formats.E5M2FNUZ);
    private static final List<Format> MX =
            List.of(Formats.E4M3FN, Formats.E5M2, Formats.E2M3, Formats.E3M2, Formats.E2M1);
    private static final List<Format> INT8 = List.of(Formats.INT8);
    private static final List<Format> HALVES = List.of(Formats.F16, Formats.BF16);
    private static final List<String> CDNA = List.of("gfx90a", "gfx942", "gfx950");
    private static final List<String> CDNA_FP8 = List.of("gfx942", "gfx950");
    private static final List<String> GFX1250 = List.of("gfx1250");
    private static final List<String> RDNA = List.of("gfx1100", "gfx1200", "gfx1201");
    private static final List<String> RDNA4 = List.of("gfx1200", "gfx1201");
    private static final int TILE = 64;

    /**
     * In the order of preference. None multiplies FP8 by int4: on gfx1250, Composable Kernel's native form of that gave
     * NaN in every configuration tried.
     */
    static final List<MatrixKernel> ALL = List.of(
            new AmdMatrixKernel("mfma-mx", "MFMA_SCALED", 128, List.of("gfx950"), MX, Scaling.INSIDE),
            new AmdMatrixKernel("mfma-fp8", "MFMA_FP8", 32, CDNA_FP8, FP8, Scaling.AFTERWARDS),
            new AmdMatrixKernel("mfma-int8", "MFMA_INT8", 32, CDNA_FP8, INT8, Scaling.AFTERWARDS),
            new AmdMatrixKernel("mfma-half", "MFMA_HALF", 16, CDNA, HALVES, Scaling.AFTERWARDS),
            new AmdMatrixKernel("mfma-w4a16", "MFMA_HALF", 16, CDNA, HALVES, Scaling.WEIGHTS),
            new AmdMatrixKernel("wmma-mx", "WMMA_SCALED", 128, GFX1250, MX, Scaling.INSIDE),
            new AmdMatrixKernel("wmma-fp8-k128", "WMMA_FP8", 128, GFX1250, FP8, Scaling.AFTERWARDS),
            new AmdMatrixKernel("wmma-fp8-k64", "WMMA_FP8", 64, GFX1250, FP8, Scaling.AFTERWARDS),
            new AmdMatrixKernel("wmma-int8", "WMMA_INT8", 64, GFX1250, INT8, Scaling.AFTERWARDS),
            new AmdMatrixKernel("wmma-half-k32", "WMMA_HALF", 32, GFX1250, HALVES, Scaling.AFTERWARDS),
            new AmdMatrixKernel("wmma-w4a16-k32", "WMMA_HALF", 32, GFX1250, HALVES, Scaling.WEIGHTS),
            new AmdMatrixKernel("wmma-fp8-k16", "WMMA_FP8", 16, RDNA4, FP8, Scaling.AFTERWARDS),
            new AmdMatrixKernel("wmma-int8-k16", "WMMA_INT8", 16, RDNA4, INT8, Scaling.AFTERWARDS),
            new AmdMatrixKernel("wmma-half", "WMMA_HALF", 16, RDNA, HALVES, Scaling.AFTERWARDS),
            new AmdMatrixKernel("wmma-w4a16", "WMMA_HALF", 16, RDNA, HALVES, Scaling.WEIGHTS));

    private final String unit;
    private final int k;

    private AmdMatrixKernel(
            String name, String unit, int k, List<String> architectures, List<Format> formats, Scaling scaling) {
        super(name, architectures, formats, scaling);
        this.unit = unit;
        this.k = k;
    }

    @Override
    boolean uses(Fragment fragment) {
        return fragment.m() == 16 && fragment.n() == 16 && fragment.k() == k;
    }

    @Override
    Program program(Schedule schedule, Fragment fragment) {
        List<Format> inputs = inputs(schedule);
        Program program = Program.of("gemm_amd.hip")
                .with("UNIT", unit)
                .with("FRAGMENT_K", fragment.k())
                .with("TYPE_A", Objects.requireNonNull(TYPES.get(inputs.getFirst())))
                .with("TYPE_B", Objects.requireNonNull(TYPES.get(inputs.getLast())));
        if (scaling == Scaling.AFTERWARDS) {
            return program;
        }
        Scheme scheme = schedule.gemm.b().quantized().orElseThrow().scheme();
        return scaling == Scaling.WEIGHTS
                ? program.with("SPECIALIZED", 1).with("WEIGHT_RULE", Rules.of(scheme))
                : program.with("SCALE_BLOCK", scheme.granularity().blockColumns())
                        .with("SCALE_TYPE", scheme.scaleRule().scaleFormat().equals(Formats.E8M0) ? 0 : 2);
    }

    @Override
    void launch(Job job, Schedule schedule, Program program, long result) {
        Gemm gemm = schedule.gemm;
        Struct arguments = new Struct()
                .struct(new GemmArguments(job, schedule, TILE).writingTo(result))
                .struct(matrix(job, gemm.a()))
                .struct(matrix(job, gemm.b()))
                .longs(gemm.k());
        long tiles = Math.ceilDiv(gemm.m(), TILE) * Math.ceilDiv(gemm.n(), TILE);
        job.launchGroups(
                program, "gemm_fragments", tiles, 4 * job.device.architecture().waveSize(), arguments);
    }

    private Struct matrix(Job job, Operand operand) {
        Rows rows = rows(job, operand, k);
        return new Struct()
                .longs(rows.address(), rows.pitch(), operand.elements().rows())
                .struct(operand.quantized()
                        .map(quantized -> KernelArguments.storedScales(job, quantized.grid(), quantized.scales()))
                        .orElseGet(KernelArguments::noScales));
    }
}
