// For kernels compiled for one scheme, RULE, and one format of values, VALUES. No run crosses a block.
// RUNS_PER_BLOCK is that number where blocks are equal and consecutive, 0 for a single block, and otherwise -1.
#pragma once
#include "runs.h"

constexpr Format VALUE_FORMAT = VALUES;
constexpr int VALUE_BITS = VALUE_FORMAT.bits;
constexpr int CODE_BITS = Rule RULE.element.bits;

// Lets the compiler fold the arguments that it was told in advance.
FN void fixRule(Scaling& a) {
    a.rule = RULE;
    a.values.format = VALUES;
    a.codes.format = a.rule.element;
}

FN i64 blockOfRun(const Scaling& a, i64 number) {
    if (RUNS_PER_BLOCK >= 0) return RUNS_PER_BLOCK == 0 ? 0 : (u64)number / greater(RUNS_PER_BLOCK, 1);
    i64 perRow = a.values.columns / RUN;
    return firstBlockOf(a.scales.grid, number / perRow) + number % perRow * RUN / a.scales.grid.blockColumns;
}

FN BlockScale storedScaleOfRun(const Scaling& a, float tensorScale, i64 number) {
    return expand(a.rule, loadScale(a.rule, a.scales, blockOfRun(a, number)), tensorScale, a.scales.solved);
}
