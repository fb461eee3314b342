package dev.fewbits.hip;

import dev.fewbits.formats.Format;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.internal.samples.OperandKind;
import dev.fewbits.internal.samples.Samples;
import java.util.List;

/** A kind of GEMM, with the matrix kernel that must take it on an architecture and the instruction in that. */
public record MatrixCase(
        String architecture, String kernel, OperandKind a, OperandKind b, String accumulator, String instruction) {
    // An accumulator that ends in a format has B dequantized to it first.
    private static final String TABLE = """
            gfx90a mfma-half bf16 bf16 native v_mfma_f32_16x16x16bf16_1k
            gfx90a mfma-half f16 f16 cdna2 v_mfma_f32_16x16x16f16
            gfx90a mfma-w4a16 f16 int4/group=32 native v_mfma_f32_16x16x16f16
            gfx942 mfma-fp8 e4m3fnuz/row e4m3fnuz/row cdna3 v_mfma_f32_16x16x32_fp8_fp8
            gfx942 mfma-fp8 e4m3fnuz e5m2fnuz cdna3 v_mfma_f32_16x16x32_fp8_bf8
            gfx942 mfma-fp8 e5m2fnuz e4m3fnuz cdna3 v_mfma_f32_16x16x32_bf8_fp8
            gfx942 mfma-fp8 e5m2fnuz e5m2fnuz native v_mfma_f32_16x16x32_bf8_bf8
            gfx942 mfma-fp8 e4m3fnuz/group=128 e4m3fnuz/block=128x128 cdna3 v_mfma_f32_16x16x32_fp8_fp8
            gfx942 mfma-fp8 e4m3fnuz/group=128 e4m3fnuz/row cdna3/promote=64 v_mfma_f32_16x16x32_fp8_fp8
            gfx942 mfma-int8 int8/token int8/row integer v_mfma_i32_16x16x32_i8
            gfx942 mfma-half bf16 bf16 cdna3 v_mfma_f32_16x16x16_bf16
            gfx942 mfma-w4a16 f16 uint4/group=128/asym/scale-format=f16 cdna3:f16 v_mfma_f32_16x16x16_f16
            gfx950 mfma-fp8 e4m3fn/tensor e5m2/tensor native v_mfma_f32_16x16x32_fp8_bf8
            gfx950 mfma-fp8 e4m3fn/group=128 e4m3fn/block=128x128 native v_mfma_f32_16x16x32_fp8_fp8
            gfx950 mfma-int8 int8/token int8/row native v_mfma_i32_16x16x32_i8
            gfx950 mfma-mx mxfp8 mxfp4 native v_mfma_scale_f32_16x16x128_f8f6f4
            gfx950 mfma-mx mxfp6-e3m2 mxfp8-e5m2 native v_mfma_scale_f32_16x16x128_f8f6f4
            gfx950 mfma-mx mxfp4 mxfp6-e2m3 native v_mfma_scale_f32_16x16x128_f8f6f4
            gfx950 mfma-half f16 f16 native v_mfma_f32_16x16x16_f16
            gfx950 mfma-w4a16 bf16 int8/row native v_mfma_f32_16x16x16_bf16
            gfx1250 wmma-fp8-k128 e5m2/row e4m3fn/row native v_wmma_f32_16x16x128_bf8_fp8
            gfx1250 wmma-fp8-k128 e4m3fn/group=128 e4m3fn/block=128x128 native v_wmma_f32_16x16x128_fp8_fp8
            gfx1250 wmma-fp8-k64 e4m3fn/group=64 e5m2/row native v_wmma_f32_16x16x64_fp8_bf8
            gfx1250 wmma-int8 int8/token int8/row integer v_wmma_i32_16x16x64_iu8
            gfx1250 wmma-mx mxfp8 mxfp4 native v_wmma_scale_f32_16x16x128_f8f6f4
            gfx1250 wmma-mx mxfp6-e2m3 mxfp8-e5m2 native v_wmma_scale_f32_16x16x128_f8f6f4
            gfx1250 wmma-mx nvfp4 nvfp4 native v_wmma_scale16_f32_16x16x128_f8f6f4
            gfx1250 wmma-half-k32 bf16 bf16 native v_wmma_f32_16x16x32_bf16
            gfx1250 wmma-w4a16-k32 f16 uint4/group=128/asym/scale-format=f16 native v_wmma_f32_16x16x32_f16
            gfx1200 wmma-fp8-k16 e5m2 e4m3fn rdna4 v_wmma_f32_16x16x16_bf8_fp8
            gfx1200 wmma-half f16 f16 native v_wmma_f32_16x16x16_f16
            gfx1201 wmma-fp8-k16 e4m3fn/group=128 e4m3fn/block=128x128 rdna4 v_wmma_f32_16x16x16_fp8_fp8
            gfx1201 wmma-fp8-k16 e4m3fn/row e5m2/row native v_wmma_f32_16x16x16_fp8_bf8
            gfx1201 wmma-int8-k16 int8/token int8/row integer v_wmma_i32_16x16x16_iu8
            gfx1201 wmma-half bf16 bf16 rdna4 v_wmma_f32_16x16x16_bf16
            gfx1201 wmma-w4a16 f16 uint4/group=128/asym/scale-format=f16 rdna4:f16 v_wmma_f32_16x16x16_f16
            gfx1100 wmma-w4a16 f16 uint4/group=128/asym/scale-format=f16 rdna3:f16 v_wmma_f32_16x16x16_f16
            gfx1100 wmma-half bf16 bf16 native v_wmma_f32_16x16x16_bf16
            gfx1100 wmma-w4a16 f16 uint4/group=128/asym/scale-format=f16 native v_wmma_f32_16x16x16_f16
            gfx1100 wmma-w4a16 bf16 int4/group=32/zero=float native:bf16 v_wmma_f32_16x16x16_bf16
            sm_90 wgmma e4m3fn/row e4m3fn/row hopper QGMMA.64x256x32.F32.E4M3.E4M3
            sm_90 wgmma e5m2 e4m3fn hopper/promote=128 QGMMA.64x128x32.F32.E5M2.E4M3
            sm_90 wgmma mxfp8 mxfp8-e5m2 hopper QGMMA.64x128x32.F32.E4M3.E5M2
            sm_90 wgmma e4m3fn/group=128 e4m3fn/block=128x128 hopper QGMMA.64x128x32.F32.E4M3.E4M3
            sm_90 wgmma e5m2/group=128 e5m2/row hopper/promote=64 QGMMA.64x128x32.F32.E5M2.E5M2
            sm_90 wgmma int8/token int8/row integer IGMMA.64x256x32.S8.S8
            sm_90 wgmma bf16 bf16 hopper HGMMA.64x256x16.F32.BF16
            """;

    public static List<MatrixCase> of(String architecture) {
        return TABLE.lines()
                .map(line -> line.split(" ", -1))
                .filter(words -> words[0].equals(architecture))
                .map(words -> new MatrixCase(
                        words[0],
                        words[1],
                        OperandKind.parse(words[2]),
                        OperandKind.parse(words[3]),
                        words[4],
                        words[5]))
                .toList();
    }

    public Gemm uneven(Samples data, long m, long n, long k) {
        return product(a.uneven(data, m, k), b.uneven(data, n, k));
    }

    Gemm exactlySummable(Samples data, long m, long n, long k) {
        return product(a.exactlySummable(data, m, k), b.exactlySummable(data, n, k));
    }

    private Gemm product(Operand left, Operand right) {
        String[] words = accumulator.split(":", -1);
        Gemm gemm = Gemm.of(left, right).withAccumulator(Accumulator.parse(words[0]));
        return words.length == 1 ? gemm : gemm.withDequantizedFormat(Format.parse(words[1]));
    }

    @Override
    public String toString() {
        return architecture + " " + kernel + " " + a + " " + b + " " + accumulator;
    }
}
