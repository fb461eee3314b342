// Symmetric nearest-even quantization at memory speed. RUNS_ACROSS is the width of a block that has several rows, or 0.
#include "scaled_runs.h"

FN Run<CODE_BITS> encodeOrdinary(const Values& run, BlockScale block) {
    constexpr Rule rule = RULE;
    float reciprocal = 1 / block.factor;
    return roundRun<CODE_BITS>(rule.element, rule.limit, [&](int i) { return scaledOrdinary(codeIn(run, i), block, reciprocal); });
}

FN void encodeAny(Scaling a, i64 number, BlockScale block) {
    fixRule(a);
    forBothOctets(number, [&](Octet octet) { encodeOctet(a, octet, [&](i64) { return block; }); });
}

// `largest` is at least the run's largest magnitude.
FN void encodeRun(const Scaling& a, i64 number, const Values& run, float largest, BlockScale block) {
    if (isOrdinary(a.rule, largest, block)) {
        storeRun(a.codes, number, encodeOrdinary(run, block));
    } else {
        encodeAny(a, number, block);
    }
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

// Stored at once, so that no write to memory is partial.
struct alignas(sizeof(Run<CODE_BITS>) * HELD_RUNS % 16 == 0 ? 16 : alignof(Run<CODE_BITS>)) Codes {
    Run<CODE_BITS> runs[HELD_RUNS];
};

// One pass, in which neighbouring lanes hold a block.
KERNEL(THREADS) quantize_blocks(Scaling a) {
    constexpr int LANES = RUNS_PER_BLOCK / HELD_RUNS;
    fixRule(a);
    float tensorScale = publishedTensorScale(a);
    i64 shares = (u64)runCount(a.values) / HELD_RUNS;
    for (i64 first = groupId() * THREADS; first < shares; first += groupCount() * THREADS) {
        i64 share = first + threadId(), number = lesser(share, shares - 1) * HELD_RUNS;
        Values held[HELD_RUNS];
        forHeldRuns([&](int i) { held[i] = loadRun<VALUE_BITS>(a.values, number + i); });
        float amax = valueOfCode(largestOfLanes(largestCodeIn(held), LANES));
        if (share >= shares) continue;
        StoredScale stored = solveSymmetric(a.rule, amax, tensorScale);
        if (threadId() % LANES == 0) storeScale(a.rule, a.scales, blockOfRun(a, number), stored);
        BlockScale scale = expand(a.rule, stored, tensorScale, true);
        if (isOrdinary(a.rule, amax, scale)) {
            Codes codes;
            forHeldRuns([&](int i) { codes.runs[i] = encodeOrdinary(held[i], scale); });
            *(Codes*)((Run<CODE_BITS>*)a.codes.data + number) = codes;
        } else {
            NO_UNROLL for (int i = 0; i < HELD_RUNS; i++) encodeAny(a, number + i, scale);
        }
    }
}

#elif RUNS_PER_BLOCK < 0

// A block's runs: `width` in each row. Its `size` counts every row as a whole one.
struct Block {
    i64 first;
    u32 width;
    u32 size;
};

FN Block blockAt(const Scaling& a, u32 number) {
    const Grid& grid = a.scales.grid;
    u32 gridRow = grid.gridColumns == 1 ? number : number / (u32)grid.gridColumns;
    i64 left = (number - gridRow * grid.gridColumns) * grid.blockColumns;
    u32 width = (u64)lesser(grid.blockColumns, a.values.columns - left) / RUN;
    if (RUNS_ACROSS == 0) return {(i64)((u64)(gridRow * a.values.columns + left) / RUN), width, width};
    u32 matrix = gridRow / (u32)grid.gridRowsPerMatrix;
    i64 top = (gridRow - matrix * grid.gridRowsPerMatrix) * grid.blockRows;
    return {((matrix * grid.matrixRows + top) * a.values.columns + left) / RUN, width,
            RUNS_ACROSS * (u32)lesser(grid.blockRows, grid.matrixRows - top)};
}

// Past a ragged edge it gives a run of the block again, which is then encoded twice to the same codes.
FN i64 runOf(const Scaling& a, Block block, u32 i) {
    constexpr u32 ACROSS = RUNS_ACROSS == 0 ? 1 : RUNS_ACROSS;
    i = lesser(i, block.size - 1);
    if (RUNS_ACROSS == 0) return block.first + i;
    return block.first + i / ACROSS * ((u64)a.values.columns / RUN) + lesser(i % ACROSS, block.width - 1);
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
        auto placeOf = [&](int i) { return runOf(a, block, threadId() + i * groupSize()); };
        Values held[HELD_RUNS];
        forHeldRuns([&](int i) { held[i] = loadRun<VALUE_BITS>(a.values, placeOf(i)); });
        u32 firstUnheld = threadId() + HELD_RUNS * groupSize(), largest = 0;
        NO_UNROLL for (u32 i = firstUnheld; i < block.size; i += groupSize()) {
            largest = greater(largest, largestCodeIn(loadRun<VALUE_BITS>(a.values, runOf(a, block, i))));
        }
        float amax = valueOfCode(largestOfGroup(greater(largest, largestCodeIn(held))));
        StoredScale stored = solveSymmetric(a.rule, amax, tensorScale);
        if (threadId() == 0) storeScale(a.rule, a.scales, number, stored);
        if (!a.codes.data) continue;
        BlockScale scale = expand(a.rule, stored, tensorScale, true);
        bool ordinary = isOrdinary(a.rule, amax, scale);
        forHeldRuns([&](int i) {
            if (ordinary && threadId() + i * groupSize() < block.size) {
                storeRun(a.codes, placeOf(i), encodeOrdinary(held[i], scale));
            }
        });
        NO_UNROLL for (u32 i = ordinary ? firstUnheld : threadId(); i < block.size; i += groupSize()) {
            i64 place = runOf(a, block, i);
            encodeRun(a, place, loadRun<VALUE_BITS>(a.values, place), amax, scale);
        }
    }
}

#endif
