// The fast kernels' unit of work: sixteen neighbouring codes, held packed in registers. Formats must be constants.
// CONVERTS_FP8 is 0 for our own rounding, or 4 or 5 for the chip's conversion to the FP8 with that many exponent bits.
#pragma once
#include "operations.h"

constexpr int RUN = 16;

template <int BITS>
struct alignas(BITS % 8 == 0 ? 16 : BITS % 4 == 0 ? 8 : 4) Run {
    u32 words[BITS / 2];
};

template <int BITS>
FN Run<BITS> loadRun(const Tensor& t, i64 number) { return ((const Run<BITS>*)t.data)[number]; }

template <int BITS>
FN void storeRun(const Tensor& t, i64 number, Run<BITS> run) { ((Run<BITS>*)t.data)[number] = run; }

FN i64 runCount(const Tensor& t) { return t.rows * t.columns / RUN; }

// The halves of a run, for the portable code, which then sees the tensor as one long row.
template <class Work>
FN void forBothOctets(i64 run, Work work) {
    NO_UNROLL for (i64 from = run * RUN; from < (run + 1) * RUN; from += 8) work(Octet{0, from, from + 8});
}

template <int BITS>
FN u32 codeIn(const Run<BITS>& run, int i) {
    int word = i * BITS / 32, shift = i * BITS % 32;
    u32 code = run.words[word] >> shift;
    if (shift + BITS > 32) code |= run.words[word + 1] << (32 - shift);
    return code & (u32)((1ull << BITS) - 1);
}

template <int BITS, class CodeOf>
FN Run<BITS> packRun(CodeOf codeOf) {
    Run<BITS> run = {};
    UNROLL for (int i = 0; i < RUN; i++) {
        int word = i * BITS / 32, shift = i * BITS % 32;
        u32 code = codeOf(i);
        run.words[word] += code << shift;
        if (shift + BITS > 32) run.words[word + 1] += code >> (32 - shift);
    }
    return run;
}

// The code of the largest magnitude in a run of f32, bf16 or f16, where NaN counts as larger than infinity.
template <int BITS>
FN u32 largestCodeIn(const Run<BITS>& run) {
    u32 largest = 0;
    UNROLL for (u32 word : run.words) {
        largest = BITS == 32 ? greater(largest, word & ~SIGN) : greaterHalves(largest, word & 0x7FFF7FFF);
    }
    return BITS == 32 ? largest : greater(largest >> 16, largest & 0xFFFF);
}

#if CONVERTS_FP8 && defined(__CUDA_ARCH__)

FN u32 convertPair(float low, float high) {
    u16 pair;
#if CONVERTS_FP8 == 4
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
#else
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
#endif
    return pair;
}

FN u32 convertFour(const float* v) { return convertPair(v[0], v[1]) | convertPair(v[2], v[3]) << 16; }
constexpr bool CONVERSION_SATURATES = true;

#elif CONVERTS_FP8

// The same builtin means FNUZ on gfx942 and OCP on the others: the host asks for it only in the chip's own flavour.
#if !(defined(__gfx942__) || defined(__gfx950__) || defined(__gfx1200__) || defined(__gfx1201__) || defined(__gfx1250__))
#error "this architecture has no FP8 conversion"
#elif CONVERTS_FP8 == 4
#define CONVERT_PAIR __builtin_amdgcn_cvt_pk_fp8_f32
#else
#define CONVERT_PAIR __builtin_amdgcn_cvt_pk_bf8_f32
#endif

FN u32 convertFour(const float* v) { return CONVERT_PAIR(v[2], v[3], CONVERT_PAIR(v[0], v[1], 0, false), true); }
constexpr bool CONVERSION_SATURATES = false;

#endif

// The code of an e2m1 magnitude rises by 4 from 0 to 2, by 2 from there to 4, and by 1 from there to 6. One of the three
// ramps at most is not whole, so summing them in units of the smallest subnormal rounds once, and leaves the code as the
// float's bits. This is for the adders, which a GPU has more of than logic units.
template <class ValueOf>
FN u32 roundEightToE2m1(int first, ValueOf valueOf) {
    constexpr float UNIT = 0x1p-149f;
    u32 sizes = 0, signs = 0;
    UNROLL for (int i = 7; i >= 0; i--) {
        float value = valueOf(first + i), size = magnitude(value);
        float code = saturated(size * 0.5f) * (4 * UNIT);
        code = fused(saturated(fused(size, 0.5f, -1.0f)), 2 * UNIT, code);
        code = fused(saturated(fused(size, 0.5f, -2.0f)), UNIT, code);
        sizes = sizes * 16 + bitsOf(code);
        signs = signs << 4 | bitsOf(value) >> 28;
    }
    return sizes | (signs & 0x88888888);
}

// Rounds values that are not NaN to nearest-even. Floats saturate at the limit, and integers at the ends of their range.
template <int BITS, class ValueOf>
FN Run<BITS> roundRun(Format f, float limit, ValueOf valueOf) {
#if CONVERTS_FP8
    Run<BITS> run;
    UNROLL for (int word = 0; word < RUN / 4; word++) {
        float four[4];
        UNROLL for (int i = 0; i < 4; i++) {
            float value = valueOf(word * 4 + i);
            four[i] = CONVERSION_SATURATES && limit == largestOf(f) ? value : withinLimit(value, limit);
        }
        run.words[word] = convertFour(four);
    }
    return run;
#else
    if constexpr (BITS == 4) {
        bool isE2m1 = f.kind == FINITE && f.fractionBits == 1 && f.bias == 1;
        if (isE2m1 && limit == 6) return {{roundEightToE2m1(0, valueOf), roundEightToE2m1(8, valueOf)}};
    }
    return packRun<BITS>([&](int i) -> u32 {
        float value = valueOf(i);
        if (isInteger(f)) {
            float steps = greaterNumber(value * floatPower(f.fractionBits), (float)lowestStep(f));
            return (bitsOf(lesserNumber(steps, (float)highestStep(f)) + 0x1.8p23f) + f.bias) & ((1u << f.bits) - 1);
        }
        u32 size = encodeInRange(f, lesserNumber(magnitude(value), limit));
        return f.kind == FNUZ && size == 0 ? 0 : size + (bitsOf(value) >> 31 << (f.bits - 1));
    });
#endif
}
