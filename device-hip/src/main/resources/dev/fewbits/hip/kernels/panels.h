// The operands as the portable GEMM kernels read them, and a thread's tile of the result, which has COLUMNS columns.
#pragma once
#include "schedule.h"

constexpr int ROWS = 4, TILE = ROWS * COLUMNS;

// Values and exponents are [k][row], with the product's pitches.
struct Panels {
    Product product;
    const u32* valuesA;
    const u32* valuesB;
    const u32* exponentsA;
    const u32* exponentsB;
};

template <int N>
struct alignas(4 * N) Words {
    u32 at[N];
};

// Calls use(element, a, b) with the two words of each of a tile's products, for k = from, from + stride, ... below to.
template <class Use>
FN void forProducts(const Product& p, const u32* a, const u32* b, Place corner, int from, int to, int stride, Use use) {
    i64 atA = from * p.pitchA + corner.row, atB = from * p.pitchB + corner.column;
    _Pragma("unroll 8") for (int k = from; k < to; k += stride, atA += stride * p.pitchA, atB += stride * p.pitchB) {
        Words<ROWS> left = *(const Words<ROWS>*)(a + atA);
        Words<COLUMNS> right = *(const Words<COLUMNS>*)(b + atB);
        UNROLL for (int i = 0; i < TILE; i++) use(i, left.at[i / COLUMNS], right.at[i % COLUMNS]);
    }
}

// Runs the schedule on every tile, with sum(corner, from, to, c). Sixteen by sixteen tiles share their rows in the cache.
template <class Sum>
FN void forTiles(const Product& p, Sum sum) {
    i64 across = ceilDiv(p.n, 16 * COLUMNS);
    FOR_EACH(tile, ceilDiv(p.m, 16 * ROWS) * across * 256) {
        Place corner = {(tile / 256 / across * 16 + tile / 16 % 16) * ROWS, (tile / 256 % across * 16 + tile % 16) * COLUMNS};
        if (!inside(p, corner)) continue;
        runSchedule<TILE, ANY_CUTS>(
            p,
            [&](int i) { return Place{corner.row + i / COLUMNS, corner.column + i % COLUMNS}; },
            [&](int from, int to, float (&c)[TILE]) { sum(corner, from, to, c); });
    }
}
