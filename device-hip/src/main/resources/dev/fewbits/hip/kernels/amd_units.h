// One of AMD's 16x16 matrix instructions, chosen by UNIT, with FRAGMENT_K from the table of architectures.
// A builtin that a chip lacks can abort the compiler, so each is guarded by the exact architecture.
// TYPE_A and TYPE_B are fp8, bf8, fp6, bf6, fp4, i8, f16 or bf16. fp8 and bf8 mean FNUZ on gfx942, and OCP elsewhere.
#pragma once
#include "platform.h"

#define MFMA_FP8 1
#define MFMA_INT8 2
#define MFMA_HALF 3
#define MFMA_SCALED 4
#define WMMA_FP8 5
#define WMMA_INT8 6
#define WMMA_HALF 7
#define WMMA_SCALED 8

// The first five are the instructions' own selectors.
enum Type { fp8, bf8, fp6, bf6, fp4, i8, f16, bf16 };

constexpr int widthOf(Type type) { return type >= f16 ? 16 : type == fp4 ? 4 : type == fp6 || type == bf6 ? 6 : 8; }

#define JOINED(name, k, a, b) name##k##_##a##_##b
#define FOR_TYPES(name, k, a, b) JOINED(name, k, a, b)
#define JOINED_FOR_RDNA4(a, b) __builtin_amdgcn_wmma_f32_16x16x16_##a##_##b##_w32_gfx12
#define FOR_RDNA4(a, b) JOINED_FOR_RDNA4(a, b)

// A lane holds part of one row: runs of runOf(type) elements, dealt out in turn to SHARERS lanes that are 16 apart.
#ifdef __gfx1100__
constexpr int SHARERS = 1;
#else
constexpr int SHARERS = WAVE / 16;
#endif

constexpr int runOf(Type type) {
    if (SHARERS == 1) return FRAGMENT_K;
    if (widthOf(type) < 8) return 32;
    return (FRAGMENT_K * widthOf(type) <= 256 ? 64 : 128) / widthOf(type);
}

constexpr int WORDS = FRAGMENT_K / SHARERS * (widthOf(TYPE_A) == 16 ? 16 : 8) / 32;
constexpr int OUTPUTS = 256 / WAVE;

// The row of a lane's i-th output, whose column is lane % 16.
FN int rowOfOutput(int lane, int i) { return SHARERS == 1 ? 2 * i + lane / 16 : lane / 16 * OUTPUTS + i; }

struct Piece {
    Vector<int, WORDS> words;
    u64 scales;
};

#if UNIT == MFMA_INT8 || UNIT == WMMA_INT8
#define INTEGERS 1
typedef int Sum;
#else
typedef float Sum;
#endif
typedef Vector<Sum, OUTPUTS> Sums;
typedef Vector<_Float16, 2 * WORDS> F16s;
typedef Vector<short, 2 * WORDS> Bf16s;

template <class T>
FN T as(Piece piece) { return __builtin_bit_cast(T, piece.words); }

FN Sums multiplyPieces(Piece a, Piece b, Sums c) {
#if UNIT == MFMA_FP8 && FRAGMENT_K == 32 && (defined(__gfx942__) || defined(__gfx950__))
    return FOR_TYPES(__builtin_amdgcn_mfma_f32_16x16x, 32, TYPE_A, TYPE_B)(as<i64>(a), as<i64>(b), c, 0, 0, 0);
#elif UNIT == MFMA_INT8 && FRAGMENT_K == 32 && (defined(__gfx942__) || defined(__gfx950__))
    return __builtin_amdgcn_mfma_i32_16x16x32_i8(as<i64>(a), as<i64>(b), c, 0, 0, 0);
#elif UNIT == MFMA_HALF && FRAGMENT_K == 16 && (defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__))
    if (TYPE_A == f16) {
        return __builtin_amdgcn_mfma_f32_16x16x16f16(as<F16s>(a), as<F16s>(b), c, 0, 0, 0);
    }
    return __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(as<Bf16s>(a), as<Bf16s>(b), c, 0, 0, 0);
#elif UNIT == MFMA_SCALED && FRAGMENT_K == 128 && SCALE_BLOCK == 32 && defined(__gfx950__)
    return __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(
        a.words, b.words, c, TYPE_A, TYPE_B, 0, (int)a.scales, 0, (int)b.scales);
#elif UNIT == WMMA_FP8 && (FRAGMENT_K == 64 || FRAGMENT_K == 128) && defined(__gfx1250__)
    return FOR_TYPES(__builtin_amdgcn_wmma_f32_16x16x, FRAGMENT_K, TYPE_A, TYPE_B)(a.words, b.words, 0, c, false, false);
#elif UNIT == WMMA_INT8 && FRAGMENT_K == 64 && defined(__gfx1250__)
    return __builtin_amdgcn_wmma_i32_16x16x64_iu8(true, a.words, true, b.words, c, false, false);
#elif UNIT == WMMA_SCALED && FRAGMENT_K == 128 && SCALE_BLOCK == 32 && defined(__gfx1250__)
    return __builtin_amdgcn_wmma_scale_f32_16x16x128_f8f6f4(
        TYPE_A, a.words, TYPE_B, b.words, 0, c, 0, SCALE_TYPE, (int)a.scales, 0, SCALE_TYPE, (int)b.scales, false, false);
#elif UNIT == WMMA_SCALED && FRAGMENT_K == 128 && SCALE_BLOCK == 16 && defined(__gfx1250__)
    return __builtin_amdgcn_wmma_scale16_f32_16x16x128_f8f6f4(
        TYPE_A, a.words, TYPE_B, b.words, 0, c, 0, SCALE_TYPE, a.scales, 0, SCALE_TYPE, b.scales, false, false);
#elif UNIT == WMMA_HALF && FRAGMENT_K == 16 && defined(__gfx1100__)
    if (TYPE_A == f16) {
        return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(as<F16s>(a), as<F16s>(b), c);
    }
    return __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(as<Bf16s>(a), as<Bf16s>(b), c);
#elif UNIT == WMMA_HALF && FRAGMENT_K == 16 && (defined(__gfx1200__) || defined(__gfx1201__))
    if (TYPE_A == f16) {
        return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(as<F16s>(a), as<F16s>(b), c);
    }
    return __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(as<Bf16s>(a), as<Bf16s>(b), c);
#elif UNIT == WMMA_FP8 && FRAGMENT_K == 16 && (defined(__gfx1200__) || defined(__gfx1201__))
    return FOR_RDNA4(TYPE_A, TYPE_B)(a.words, b.words, c);
#elif UNIT == WMMA_INT8 && FRAGMENT_K == 16 && (defined(__gfx1200__) || defined(__gfx1201__))
    return __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(true, a.words, true, b.words, c, false);
#elif UNIT == WMMA_HALF && FRAGMENT_K == 32 && defined(__gfx1250__)
    if (TYPE_A == f16) {
        return __builtin_amdgcn_wmma_f32_16x16x32_f16(false, as<F16s>(a), false, as<F16s>(b), 0, c, false, false);
    }
    typedef Vector<__bf16, 2 * WORDS> Floats;
    return __builtin_amdgcn_wmma_f32_16x16x32_bf16(false, as<Floats>(a), false, as<Floats>(b), 0, c, false, false);
#else
#error "this architecture has no such matrix instruction"
#endif
}
