// Included ahead of a kernel's unchanged source: AMD's builtins, for a host compiler.
#pragma once
#include "services.h"

extern "C" {
standin::Services* standin_services;
}

#define __global__
#define __device__
#define __shared__ static
#define amdgpu_flat_work_group_size(least, most)

#define __builtin_amdgcn_workitem_id_x() standin_services->thread
#define __builtin_amdgcn_workgroup_id_x() standin_services->group
#define __builtin_amdgcn_workgroup_size_x() standin_services->groupSize
#define __builtin_amdgcn_grid_size_x() standin_services->gridSize
#define __builtin_amdgcn_fence(order, scope)
#define __builtin_amdgcn_s_barrier standin_services->barrier
#define __builtin_amdgcn_ds_bpermute standin_services->permute
#define __builtin_amdgcn_cvt_pk_fp8_f32(...) standin_services->convert(standin::FP8, __VA_ARGS__)
#define __builtin_amdgcn_cvt_pk_bf8_f32(...) standin_services->convert(standin::BF8, __VA_ARGS__)

namespace standin {

template <class A, class C>
static C multiply(Instruction instruction, A a, A b, C c, unsigned long long scalesA = 0, unsigned long long scalesB = 0) {
    standin_services->multiply(instruction, {&a, &b, &c, scalesA, scalesB});
    return c;
}

}  // namespace standin

#define PLAIN(k, typeA, typeB, run, a, b, c) standin::multiply({k, standin::typeA, standin::typeB, run, 0, 0, 0}, a, b, c)

#define __builtin_amdgcn_mfma_f32_16x16x32_fp8_fp8(a, b, c, ...) PLAIN(32, FP8, FP8, 8, a, b, c)
#define __builtin_amdgcn_mfma_f32_16x16x32_fp8_bf8(a, b, c, ...) PLAIN(32, FP8, BF8, 8, a, b, c)
#define __builtin_amdgcn_mfma_f32_16x16x32_bf8_fp8(a, b, c, ...) PLAIN(32, BF8, FP8, 8, a, b, c)
#define __builtin_amdgcn_mfma_f32_16x16x32_bf8_bf8(a, b, c, ...) PLAIN(32, BF8, BF8, 8, a, b, c)
#define __builtin_amdgcn_mfma_i32_16x16x32_i8(a, b, c, ...) PLAIN(32, INT8, INT8, 8, a, b, c)
#define __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, ...) PLAIN(16, F16, F16, 4, a, b, c)
#define __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(a, b, c, ...) PLAIN(16, BF16, BF16, 4, a, b, c)
#define __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(a, b, c, typeA, typeB, byteA, sA, byteB, sB) \
    standin::multiply({128, typeA, typeB, 16, 32, 0, 0}, a, b, c, (unsigned)(sA) >> 8 * byteA, (unsigned)(sB) >> 8 * byteB)

#define __builtin_amdgcn_wmma_f32_16x16x64_fp8_fp8(a, b, modifier, c, ...) PLAIN(64, FP8, FP8, 16, a, b, c)
#define __builtin_amdgcn_wmma_f32_16x16x64_fp8_bf8(a, b, modifier, c, ...) PLAIN(64, FP8, BF8, 16, a, b, c)
#define __builtin_amdgcn_wmma_f32_16x16x64_bf8_fp8(a, b, modifier, c, ...) PLAIN(64, BF8, FP8, 16, a, b, c)
#define __builtin_amdgcn_wmma_f32_16x16x64_bf8_bf8(a, b, modifier, c, ...) PLAIN(64, BF8, BF8, 16, a, b, c)
#define __builtin_amdgcn_wmma_f32_16x16x128_fp8_fp8(a, b, modifier, c, ...) PLAIN(128, FP8, FP8, 16, a, b, c)
#define __builtin_amdgcn_wmma_f32_16x16x128_fp8_bf8(a, b, modifier, c, ...) PLAIN(128, FP8, BF8, 16, a, b, c)
#define __builtin_amdgcn_wmma_f32_16x16x128_bf8_fp8(a, b, modifier, c, ...) PLAIN(128, BF8, FP8, 16, a, b, c)
#define __builtin_amdgcn_wmma_f32_16x16x128_bf8_bf8(a, b, modifier, c, ...) PLAIN(128, BF8, BF8, 16, a, b, c)
#define __builtin_amdgcn_wmma_i32_16x16x64_iu8(signedA, a, signedB, b, c, ...) \
    ({ static_assert(signedA && signedB); PLAIN(64, INT8, INT8, 16, a, b, c); })
#define SCALED(block, typeA, a, typeB, b, modifier, c, halfA, scaleTypeA, sA, halfB, scaleTypeB, sB, ...) \
    ({ static_assert(halfA == 0 && halfB == 0);                                                           \
       standin::multiply({128, typeA, typeB, 16, block, scaleTypeA, scaleTypeB}, a, b, c, sA, sB); })
#define __builtin_amdgcn_wmma_scale_f32_16x16x128_f8f6f4(...) SCALED(32, __VA_ARGS__)
#define __builtin_amdgcn_wmma_scale16_f32_16x16x128_f8f6f4(...) SCALED(16, __VA_ARGS__)

#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, c) PLAIN(16, F16, F16, 16, a, b, c)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(a, b, c) PLAIN(16, BF16, BF16, 16, a, b, c)
#define __builtin_amdgcn_wmma_f32_16x16x32_f16(negateA, a, negateB, b, modifier, c, ...) PLAIN(32, F16, F16, 8, a, b, c)
#define __builtin_amdgcn_wmma_f32_16x16x32_bf16(negateA, a, negateB, b, modifier, c, ...) PLAIN(32, BF16, BF16, 8, a, b, c)

// As in AMD's matrix instruction calculator: of 16-bit operands, lanes 0 to 15 hold k = 0 to 3 and 8 to 11.
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, b, c) PLAIN(16, F16, F16, 4, a, b, c)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(a, b, c) PLAIN(16, BF16, BF16, 4, a, b, c)
#define __builtin_amdgcn_wmma_f32_16x16x16_fp8_fp8_w32_gfx12(a, b, c) PLAIN(16, FP8, FP8, 8, a, b, c)
#define __builtin_amdgcn_wmma_f32_16x16x16_fp8_bf8_w32_gfx12(a, b, c) PLAIN(16, FP8, BF8, 8, a, b, c)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf8_fp8_w32_gfx12(a, b, c) PLAIN(16, BF8, FP8, 8, a, b, c)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf8_bf8_w32_gfx12(a, b, c) PLAIN(16, BF8, BF8, 8, a, b, c)
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(signedA, a, signedB, b, c, clamps) \
    ({ static_assert(signedA && signedB && !clamps); PLAIN(16, INT8, INT8, 8, a, b, c); })
