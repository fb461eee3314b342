// Symmetric nearest-even quantization at memory speed.
#include "fixed_rule.h"

constexpr int THREADS = 256;
typedef Run<VALUE_BITS> Values;

FN float valueOfCode(u32 code) { return decodeFloat(VALUES, code); }

FN bool dividesPlainly(const Rule& rule) {
    return rule.application == DIVIDE && rule.elementWorking.bits == 32 && !rule.dropsNegativeZero;
}

// Whether no value up to `largest` can become NaN, or overflow or underflow the division below in a way that shows.
FN bool isOrdinary(const Rule& rule, float largest, BlockScale block) {
    if (dividesPlainly(rule)) return largest <= 0x1p50f && block.factor >= 0x1p-70f && block.factor <= 0x1p60f;
    return isFinite(largest) && bitsOf(block.factor) - 1 < INFINITE - 1;
}

// With a correctly rounded reciprocal, one exact correction gives the correctly rounded quotient (Markstein).
FN void encodeOrdinary(const Scaling& a, i64 number, const Values& run, BlockScale block) {
    float reciprocal = 1 / block.factor;
    storeRun(a.codes, number, roundRun<CODE_BITS>(a.rule.element, a.rule.limit, [&](int i) {
        float value = decodeFinite(VALUES, codeIn(run, i));
        if (!dividesPlainly(a.rule)) return scaledValue(a.rule, value, block);
        float guess = value * reciprocal;
        return fused(-fused(guess, block.factor, -value), reciprocal, guess);
    }));
}

FN void encodeAny(const Scaling& a, i64 number, BlockScale block) {
    forBothOctets(number, [&](Octet octet) { encodeOctet(a, octet, [&](i64) { return block; }); });
}

// `largest` is at least the run's largest magnitude.
FN void encodeRun(const Scaling& a, i64 number, const Values& run, float largest, BlockScale block) {
    if (isOrdinary(a.rule, largest, block)) {
        encodeOrdinary(a, number, run, block);
    } else {
        encodeAny(a, number, block);
    }
}

FN u32 largestOfGroup(u32 value) {
    __shared__ u32 ofWave[THREADS / WAVE];
    value = largestOfLanes(value, WAVE);
    syncGroup();
    if (threadId() % WAVE == 0) ofWave[threadId() / WAVE] = value;
    syncGroup();
    for (int wave = 0; wave < groupSize() / WAVE; wave++) value = greater(value, ofWave[wave]);
    return value;
}

FN float publishedTensorScale(const Scaling& a) {
    float tensorScale = tensorScaleOf(a.rule, a.scales, a.status);
    if (a.rule.twoLevel && groupId() == 0 && threadId() == 0) a.status->tensorScale = tensorScale;
    return tensorScale;
}

KERNEL(THREADS) find_amax(Scaling a) {
    u32 largest = 0;
    FOR_EACH(number, runCount(a.values)) largest = greater(largest, largestCodeIn(loadRun<VALUE_BITS>(a.values, number)));
    largest = largestOfGroup(largest);
    if (threadId() == 0) raiseTo(&a.status->tensorAmax, bitsOf(valueOfCode(largest)));
}

// Under scales that are already stored.
KERNEL(THREADS) encode_runs(Scaling a) {
    fixRule(a);
    float tensorScale = tensorScaleOf(a.rule, a.scales, a.status);
    FOR_EACH(number, runCount(a.values)) {
        Values run = loadRun<VALUE_BITS>(a.values, number);
        encodeRun(a, number, run, valueOfCode(largestCodeIn(run)), storedScaleOfRun(a, tensorScale, number));
    }
}

#if RUNS_PER_BLOCK > 0

// One pass, in which neighbouring lanes hold a block.
KERNEL(THREADS) quantize_blocks(Scaling a) {
    fixRule(a);
    float tensorScale = publishedTensorScale(a);
    i64 runs = runCount(a.values);
    for (i64 first = groupId() * THREADS; first < runs; first += groupCount() * THREADS) {
        i64 number = first + threadId();
        Values run = loadRun<VALUE_BITS>(a.values, lesser(number, runs - 1));
        float amax = valueOfCode(largestOfLanes(largestCodeIn(run), RUNS_PER_BLOCK));
        if (number >= runs) continue;
        StoredScale stored = solveSymmetric(a.rule, amax, tensorScale);
        if (threadId() % RUNS_PER_BLOCK == 0) storeScale(a.rule, a.scales, blockOfRun(a, number), stored);
        encodeRun(a, number, run, amax, expand(a.rule, stored, tensorScale, true));
    }
}

#elif RUNS_PER_BLOCK < 0

constexpr int HELD_RUNS = 4;

// A block's runs: `size` of them, `width` to a row.
struct Block {
    i64 first;
    u32 width;
    u32 size;
};

FN Block blockAt(const Scaling& a, u32 number) {
    const Grid& grid = a.scales.grid;
    i64 perRow = a.values.columns / RUN;
    if (grid.blockRows == 1 && grid.gridColumns == 1) return {number * perRow, (u32)perRow, (u32)perRow};
    u32 gridRow = number / (u32)grid.gridColumns, matrix = gridRow / (u32)grid.gridRowsPerMatrix;
    i64 top = (gridRow - matrix * grid.gridRowsPerMatrix) * grid.blockRows;
    i64 left = (number - gridRow * grid.gridColumns) * grid.blockColumns;
    u32 width = lesser(grid.blockColumns, a.values.columns - left) / RUN;
    return {((matrix * grid.matrixRows + top) * a.values.columns + left) / RUN, width,
            width * (u32)lesser(grid.blockRows, grid.matrixRows - top)};
}

FN i64 runOf(const Scaling& a, Block block, u32 i) {
    return block.first + (block.size == block.width ? i : i / block.width * (a.values.columns / RUN) + i % block.width);
}

struct Blocks {
    Scaling scaling;
    i64 count;
};

// A group holds a block in its registers, and reads twice what does not fit. There are fewer than 2^31 blocks.
KERNEL(THREADS) quantize_blocks(Blocks all) {
    Scaling& a = all.scaling;
    fixRule(a);
    float tensorScale = publishedTensorScale(a);
    for (i64 number = groupId(); number < all.count; number += groupCount()) {
        Block block = blockAt(a, number);
        u32 firstUnheld = threadId() + HELD_RUNS * groupSize(), largest = 0;
        Values held[HELD_RUNS];
        i64 places[HELD_RUNS];
        UNROLL for (int i = 0; i < HELD_RUNS; i++) {
            places[i] = runOf(a, block, lesser<u32>(threadId() + i * groupSize(), block.size - 1));
            held[i] = loadRun<VALUE_BITS>(a.values, places[i]);
        }
        for (u32 i = firstUnheld; i < block.size; i += groupSize()) {
            largest = greater(largest, largestCodeIn(loadRun<VALUE_BITS>(a.values, runOf(a, block, i))));
        }
        UNROLL for (const Values& run : held) largest = greater(largest, largestCodeIn(run));
        float amax = valueOfCode(largestOfGroup(largest));
        StoredScale stored = solveSymmetric(a.rule, amax, tensorScale);
        if (threadId() == 0) storeScale(a.rule, a.scales, number, stored);
        BlockScale scale = expand(a.rule, stored, tensorScale, true);
        bool ordinary = isOrdinary(a.rule, amax, scale);
        UNROLL for (int i = 0; i < HELD_RUNS; i++) {
            if (ordinary && threadId() + i * groupSize() < block.size) encodeOrdinary(a, places[i], held[i], scale);
        }
        NO_UNROLL for (u32 i = ordinary ? firstUnheld : threadId(); i < block.size; i += groupSize()) {
            i64 place = runOf(a, block, i);
            encodeRun(a, place, loadRun<VALUE_BITS>(a.values, place), amax, scale);
        }
    }
}

#endif
