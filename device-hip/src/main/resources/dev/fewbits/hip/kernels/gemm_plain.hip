// The f32, integer and exact accumulators.
#include "exact_sum.h"
#include "panels.h"

KERNEL(256) gemm_f32(Panels a) {
    forTiles(a.product, [&](Place corner, int from, int to, float (&c)[TILE]) {
        forProducts(a.product, a.valuesA, a.valuesB, corner, from, to, 1,
                    [&](int i, u32 left, u32 right) { c[i] = fused(asFloat(left), asFloat(right), c[i]); });
    });
}

// Products of small integers are exact in f32, and their sums in a double.
KERNEL(256) gemm_integer(Panels a) {
    forTiles(a.product, [&](Place corner, int from, int to, float (&c)[TILE]) {
        double sums[TILE] = {};
        forProducts(a.product, a.valuesA, a.valuesB, corner, from, to, 1,
                    [&](int i, u32 left, u32 right) { sums[i] += asFloat(left) * asFloat(right); });
        UNROLL for (int i = 0; i < TILE; i++) {
            if (a.product.limitsToInt32 && (sums[i] >= 0x1p31 || sums[i] < -0x1p31)) a.product.status->refused = 1;
            c[i] = (float)sums[i];
        }
    });
}

FN double valueOfA(const Panels& a, Place at, int k) { return asFloat(a.valuesA[k * a.product.pitchA + at.row]); }
FN double valueOfB(const Panels& a, Place at, int k) { return asFloat(a.valuesB[k * a.product.pitchB + at.column]); }

// Each interval is correctly rounded to f32.
KERNEL(256) gemm_exact(Panels a) {
    const Product& p = a.product;
    FOR_EACH(index, p.m * p.n) {
        Place at = {index / p.n, index % p.n};
        runSchedule<1, ANY_CUTS>(p, [&](int) { return at; }, [&](int from, int to, float (&c)[1]) {
            ExactSum sum = {c[0]};
            NO_UNROLL for (int k = from; k < to; k++) addExactly(sum, valueOfA(a, at, k) * valueOfB(a, at, k));
            c[0] = (float)roundedToOdd(sum);
        });
    }
}

FN double addendAt(const Product& p, const void* addends, i64 index) {
    if (!addends) return 0;
    return p.output == OUT_INT32 ? ((const double*)addends)[index] : ((const float*)addends)[index];
}

// The real value of the whole result, rounded once.
KERNEL(256) gemm_rounded_once(Panels a) {
    const Product& p = a.product;
    FOR_EACH(index, p.m * p.n) {
        Place at = {index / p.n, index % p.n};
        ExactSum sum = {addendAt(p, p.start, index)};
        addExactly(sum, addendAt(p, p.bias, at.column));
        for (int number = 0; number < p.intervalCount; number++) {
            Interval interval = p.intervals[number];
            double scaleA = p.scalesSums ? p.scalesA[interval.segment * p.pitchA + at.row] : 1;
            double scaleB = p.scalesSums ? p.scalesB[interval.segment * p.pitchB + at.column] : 1;
            NO_UNROLL for (int k = interval.from; k < interval.to; k++) {
                addProduct(sum, valueOfA(a, at, k) * scaleA, valueOfB(a, at, k) * scaleB);
            }
        }
        double value = roundedToOdd(sum);
        Format format = p.output == OUT_INT32 ? Format{SIGNED_INT, 32, 0, 0}
                                              : p.output == OUT_F32 ? f32Format() : halfFormat(p.output);
        u64 code = encode(format, isNan(value) ? widen(asFloat(p.nanBits)) : value, NEAREST_EVEN, NON_FINITE, 0);
        storeWhole(p.result, format.bits, index, checked(code, p.status));
    }
}
