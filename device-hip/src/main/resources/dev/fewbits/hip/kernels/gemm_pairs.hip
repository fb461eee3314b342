// An MI300's FP8 matrix unit on any GPU, in f32 and integers: the same steps as cdna3 has in gemm_chip.hip, for
// intervals that start on a step. FNUZ products are exact in f32 and lie between 2^-34 and 2^32.
#include "pairs.h"
#include "panels.h"

constexpr int NO_PRODUCTS = -100;

FN int topOf(u32 halves, int chain) { return greater((int)(halves >> 16 * chain & 0xFFFF) - 2 * EXPONENT_OFFSET, NO_PRODUCTS); }

// Each chain's sum counts units 24 bits below its own top.
FN float finishStep(u32 tops, const int (&sums)[2], float c) {
    int even = topOf(tops, 0), odd = topOf(tops, 1), top = greater(even, odd);
    int products = (sums[0] >> lesser(top - even, 31)) + (sums[1] >> lesser(top - odd, 31));
    int field = bitsOf(c) >> 23 & 0xFF, own = greater(field, 1) - 127, joint = greater(top, own);
    int size = (bitsOf(c) & 0x7FFFFF) | (field != 0) << 23;
    int kept = joint - own > 25 ? 0 : (isNegative(c) ? -size : size) * 2 >> (joint - own);
    i64 total = ((i64)products * 256 >> lesser(joint - top, 63)) + (i64)kept * 256;  // in units of 2^(joint - 32)
    int excess = greater(32 - leadingZeros(total < 0 ? -total : total), 0);
    float sum = (float)(total & -(1ll << excess)) * 0x1p-32f * floatPower(lesser(joint, 127));
    if (top >= MARK_OF_NAN - 2 * EXPONENT_OFFSET) return nanWithSign(true);
    return top == NO_PRODUCTS || field == 0xFF ? c + 0.0f : sum;
}

FN void step(const Panels& a, Place corner, int k, float (&c)[TILE]) {
    const Product& p = a.product;
    u32 tops[TILE] = {};
    forProducts(p, a.exponentsA + k / 2 * p.pitchA, a.exponentsB + k / 2 * p.pitchB, corner, 0, PAIRED_STEP / 2, 1,
                [&](int i, u32 left, u32 right) { tops[i] = greaterHalves(tops[i], left + right); });
    int sums[TILE][2] = {};
    UNROLL for (int chain = 0; chain < 2; chain++) {
        float perUnit[TILE];
        UNROLL for (int i = 0; i < TILE; i++) perUnit[i] = floatPower(24 - lesser(topOf(tops[i], chain), 100));
        forProducts(p, a.valuesA + k * p.pitchA, a.valuesB + k * p.pitchB, corner, chain, PAIRED_STEP, 2,
                    [&](int i, u32 left, u32 right) { sums[i][chain] += (int)(asFloat(left) * asFloat(right) * perUnit[i]); });
    }
    UNROLL for (int i = 0; i < TILE; i++) c[i] = finishStep(tops[i], sums[i], c[i]);
}

KERNEL_WITH_FEW_REGISTERS(256) gemm_pairs(Panels a) {
    forTiles(a.product, [&](Place corner, int from, int to, float (&c)[TILE]) {
        NO_UNROLL for (int k = from; k < to; k += PAIRED_STEP) step(a, corner, k, c);
    });
}
