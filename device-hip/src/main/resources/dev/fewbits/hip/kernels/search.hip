// Scales that take more than a block's range: the twin of Percentiles, Candidates and ScaleSearch.
// A group works on one block at a time.
#include "operations.h"

constexpr int THREADS = 256;

// A block's elements, which are counted in row-major order.
struct Rectangle {
    i64 top;
    i64 left;
    i64 width;
    i64 size;
};

FN Rectangle rectangleOf(const Scaling& a, i64 block) {
    const Grid& grid = a.scales.grid;
    i64 gridRow = block / grid.gridColumns, left = block % grid.gridColumns * grid.blockColumns;
    i64 top = gridRow % grid.gridRowsPerMatrix * grid.blockRows;
    i64 width = lesser(grid.blockColumns, a.values.columns - left);
    return {gridRow / grid.gridRowsPerMatrix * grid.matrixRows + top, left, width,
            width * lesser(grid.blockRows, grid.matrixRows - top)};
}

// The element's index in the tensor, and its value.
struct Element {
    i64 index;
    float value;
};

LONG_FN Element elementOf(Tensor values, Rectangle block, i64 i) {
    i64 row = block.top + i / block.width, column = block.left + i % block.width;
    return {row * values.columns + column, floatAt(values, row, column)};
}

FN i64 sumOfGroup(i64 value) {
    __shared__ i64 sums[THREADS];
    syncGroup();
    sums[threadId()] = value;
    NO_UNROLL for (int half = groupSize() / 2; half > 0; half /= 2) {
        syncGroup();
        if (threadId() < half) sums[threadId()] += sums[threadId() + half];
    }
    syncGroup();
    return sums[0];
}

// The value that `rank` of the block's values reach, after their bits are masked and flipped. It is found bit by bit.
FN double largest(const Tensor& values, Rectangle block, i64 rank, u32 mask, u32 flip) {
    u32 found = 0;
    NO_UNROLL for (u32 bit = SIGN; bit != 0; bit >>= 1) {
        i64 reaching = 0;
        NO_UNROLL for (i64 i = threadId(); i < block.size; i += groupSize()) {
            reaching += (sortKey((bitsOf(elementOf(values, block, i).value) & mask) ^ flip) ^ SIGN) >= (found | bit);
        }
        if (sumOfGroup(reaching) >= rank) found |= bit;
    }
    return asFloat(sortKey(found ^ SIGN));
}

FN float percentile(const Tensor& values, Rectangle block, double share, u32 mask, u32 flip) {
    double position = share * (double)(block.size - 1);
    i64 kept = block.size - (i64)position;
    double below = largest(values, block, kept, mask, flip);
    double above = kept < 2 ? below : largest(values, block, kept - 1, mask, flip);
    return (float)(below + (above - below) * (position - floored(position)));
}

struct Narrowing {
    Solving solving;
    double share;
};

KERNEL(THREADS) narrow_ranges(Narrowing narrowing) {
    const Scaling& a = narrowing.solving.scaling;
    bool symmetric = a.rule.zeroPoint == NO_ZERO;
    for (i64 number = groupId(); number < narrowing.solving.blocks; number += groupCount()) {
        Rectangle block = rectangleOf(a, number);
        float high = percentile(a.values, block, narrowing.share, symmetric ? ~SIGN : ~0u, 0);
        float low = symmetric ? 0 : -percentile(a.values, block, narrowing.share, ~0u, SIGN);
        if (threadId() == 0 && high > low) a.scales.ranges[number] = rangeOf(low, high);
    }
}

struct Best {
    double error;
    i64 steps;
};

// One round of candidates, which are so many steps from the best of the rounds before.
struct Search {
    Solving solving;
    Best* bests;
    double* errors;  // [block][candidate]
    const int* steps;
    int candidates;
    int isFirst;
    int isLast;
};

FN Best bestSoFar(const Search& s, i64 block) { return s.isFirst ? Best{asFloat(INFINITE), 0} : s.bests[block]; }

// Steps are codes of an 8-bit scale format, and otherwise 128ths of the range.
FN StoredScale candidate(const Scaling& a, i64 block, int steps, float tensorScale) {
    Format f = a.rule.scaleFormat;
    if (f.bits == 8) {
        i64 code = (i64)loadScale(a.rule, a.scales, block).multiplier + steps;
        return {(u64)clamped<i64>(code, encodeNearest(f, a.rule.lowestStored, SATURATE), maxCode(f)), 0};
    }
    Range range = a.scales.ranges[block];
    float centre = a.rule.zeroPoint == FLOAT_ZERO ? lowOf(range) / 2 + highOf(range) / 2 : 0;
    auto stretched = [&](float end) {
        return clamped(centre + (end - centre) * (1 + (float)steps / 128), -LARGEST_FLOAT, LARGEST_FLOAT);
    };
    return solveRange(a.rule, steps == 0 ? range : rangeOf(stretched(lowOf(range)), stretched(highOf(range))), tensorScale);
}

// All threads work out squared errors, and one adds them, since the order of that sum is defined.
KERNEL(THREADS) try_candidates(Search s) {
    __shared__ double squares[THREADS];
    const Scaling& a = s.solving.scaling;
    float tensorScale = tensorScaleOf(a.rule, a.scales, a.status);
    for (i64 trial = groupId(); trial < s.solving.blocks * s.candidates; trial += groupCount()) {
        i64 number = trial / s.candidates;
        Rectangle block = rectangleOf(a, number);
        int steps = bestSoFar(s, number).steps + s.steps[trial % s.candidates];
        BlockScale scale = expand(a.rule, candidate(a, number, steps, tensorScale), tensorScale, true);
        double sum = 0;
        NO_UNROLL for (i64 first = 0; first < block.size; first += groupSize()) {
            int count = lesser<i64>(groupSize(), block.size - first);
            if (threadId() < count) {
                Element x = elementOf(a.values, block, first + threadId());
                u64 code = checked(encodeElement(a.rule, x.value, scale, x.index), a.status);
                double error = (double)decodeElement(a.rule, code, scale) - x.value;
                squares[threadId()] = error * error;
            }
            syncGroup();
            for (int i = 0; threadId() == 0 && i < count; i++) sum += squares[i];
            syncGroup();
        }
        if (threadId() == 0) s.errors[trial] = sum;
    }
}

// Of equal errors the first wins.
KERNEL(THREADS) keep_best(Search s) {
    const Scaling& a = s.solving.scaling;
    FOR_EACH(block, s.solving.blocks) {
        Best from = bestSoFar(s, block), best = from;
        NO_UNROLL for (int i = 0; i < s.candidates; i++) {
            double error = s.errors[block * s.candidates + i];
            if (error < best.error) best = {error, from.steps + s.steps[i]};
        }
        s.bests[block] = best;
        if (s.isLast) {
            storeScale(a.rule, a.scales, block, candidate(a, block, best.steps, tensorScaleOf(a.rule, a.scales, a.status)));
        }
    }
}
