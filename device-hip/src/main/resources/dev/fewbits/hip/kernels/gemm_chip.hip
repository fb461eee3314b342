// The chips' matrix units on any GPU: the twin of ChipSteps. Every intermediate value is exact in a double.
#include "panels.h"

constexpr int GROUP = 16;

FN double productOf(u32 a, u32 b) { return asDouble((u64)a << 32) * asDouble((u64)b << 32); }

// NaN and infinity get an exponent that leaves them as they are and keeps every scaling finite.
FN int stepExponent(double value) { return clamped(exponentOf(value), -126, 600); }
FN double towardZero(double value, int place) { return truncated(value * doublePower(-place)) * doublePower(place); }
FN double down(double value, int place) { return floored(value * doublePower(-place)) * doublePower(place); }

// The products from, from + stride, ... below to.
struct Chain {
    Place corner;
    int from;
    int to;
    int stride;
};

FN void raiseExponents(const Panels& a, Chain chain, int (&tops)[TILE]) {
    forProducts(a.product, a.exponentsA, a.exponentsB, chain.corner, chain.from, chain.to, chain.stride,
                [&](int i, u32 left, u32 right) { tops[i] = greater(tops[i], (int)(left + right)); });
}

template <int STEP>
FN void sumAligned(const Panels& a, Chain chain, const int (&tops)[TILE], double (&sums)[TILE]) {
    double perUnit[TILE];
    UNROLL for (int i = 0; i < TILE; i++) {
        perUnit[i] = doublePower(a.model.alignmentBits - tops[i]);
        sums[i] = 0;
    }
    if (STEP == TRUNCATE_GROUPS) {
        NO_UNROLL for (int first = chain.from; first < chain.to; first += GROUP) {
            double terms[TILE] = {};
            forProducts(a.product, a.valuesA, a.valuesB, chain.corner, first, lesser(first + GROUP, chain.to), 1,
                        [&](int i, u32 left, u32 right) { terms[i] += productOf(left, right); });
            UNROLL for (int i = 0; i < TILE; i++) sums[i] += truncated(terms[i] * perUnit[i]);
        }
    } else {
        forProducts(a.product, a.valuesA, a.valuesB, chain.corner, chain.from, chain.to, chain.stride,
                    [&](int i, u32 left, u32 right) {
                        double term = productOf(left, right);
                        // Only bf16 reaches this far.
                        if (STEP == FLOOR && exponentOf(term) >= 128) term *= asDouble(0x7FFull << 52);
                        sums[i] += truncated(term * perUnit[i]);
                    });
    }
    UNROLL for (int i = 0; i < TILE; i++) sums[i] *= doublePower(tops[i] - a.model.alignmentBits);
}

template <int STEP>
FN void truncatingStep(const Panels& a, Chain chain, float (&c)[TILE]) {
    int tops[TILE];
    double sums[TILE];
    UNROLL for (int i = 0; i < TILE; i++) tops[i] = c[i] == 0 ? a.model.lowestExponent : stepExponent(c[i]);
    raiseExponents(a, chain, tops);
    sumAligned<STEP>(a, chain, tops, sums);
    UNROLL for (int i = 0; i < TILE; i++) {
        double sum = sums[i] + towardZero(c[i], tops[i] - a.model.alignmentBits);
        c[i] = (float)towardZero(sum, stepExponent(sum) - a.model.resultBits) + 0.0f;
    }
}

template <int STEP>
FN void flooringStep(const Panels& a, Chain whole, float (&c)[TILE]) {
    constexpr int CHAINS = STEP == FLOOR_EVEN_ODD ? 2 : 1;
    int bits = a.model.alignmentBits;
    int tops[CHAINS][TILE];
    double sums[CHAINS][TILE];
    UNROLL for (int number = 0; number < CHAINS; number++) {
        Chain chain = {whole.corner, whole.from + number, whole.to, CHAINS};
        UNROLL for (int i = 0; i < TILE; i++) tops[number][i] = greater(a.model.lowestExponent, -900);
        raiseExponents(a, chain, tops[number]);
        sumAligned<STEP>(a, chain, tops[number], sums[number]);
    }
    UNROLL for (int i = 0; i < TILE; i++) {
        int top = greater(tops[0][i], tops[CHAINS - 1][i]);
        double products = CHAINS == 1 ? sums[0][i] : down(sums[0][i], top - bits) + down(sums[CHAINS - 1][i], top - bits);
        int joint = greater(top, stepExponent(c[i]));
        bool dropped = CHAINS == 2 && stepExponent(c[i]) < joint - bits - 1;
        double sum = down(products, joint - 32) + (dropped ? 0 : down(c[i], joint - bits));
        c[i] = (float)down(sum, stepExponent(sum) - 31) + 0.0f;
    }
}

template <int STEP>
FN void multiply(const Panels& a) {
    forTiles(a.product, [&](Place corner, int from, int to, float (&c)[TILE]) {
        NO_UNROLL for (int k = from; k < to; k += a.model.products) {
            Chain chain = {corner, k, lesser(k + a.model.products, to), 1};
            if (STEP == FLOOR || STEP == FLOOR_EVEN_ODD) {
                flooringStep<STEP>(a, chain, c);
            } else {
                truncatingStep<STEP>(a, chain, c);
            }
        }
    });
}

KERNEL(256) gemm_truncate(Panels a) { multiply<TRUNCATE>(a); }
KERNEL(256) gemm_truncate_groups(Panels a) { multiply<TRUNCATE_GROUPS>(a); }
KERNEL(256) gemm_floor(Panels a) { multiply<FLOOR>(a); }
KERNEL(256) gemm_floor_even_odd(Panels a) { multiply<FLOOR_EVEN_ODD>(a); }
