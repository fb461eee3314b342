// What quantizing and measuring share, for symmetric nearest-even schemes. A thread holds HELD_RUNS runs at a time.
#pragma once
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
// The rule is named here, not passed in: unrolling before it is folded takes the compiler minutes.
FN float scaledOrdinary(u32 code, BlockScale block, float reciprocal) {
    float value = decodeFinite(VALUES, code);
    if (!dividesPlainly(RULE)) return scaledValue(RULE, value, block);
    float guess = value * reciprocal;
    return fused(-fused(guess, block.factor, -value), reciprocal, guess);
}

// Calls work(i) with each held run's number as a constant. A loop that the compiler does not unroll costs the registers.
template <int I = 0, class Work>
FN void forHeldRuns(Work work) {
    work(I);
    if constexpr (I + 1 < HELD_RUNS) forHeldRuns<I + 1>(work);
}

FN u32 largestCodeIn(const Values (&held)[HELD_RUNS]) {
    u32 largest = 0;
    forHeldRuns([&](int i) { largest = greater(largest, largestCodeIn(held[i])); });
    return largest;
}

FN u32 largestOfGroup(u32 value) {
    __shared__ u32 ofWave[THREADS / WAVE];
    value = largestOfLanes(value, WAVE);
    syncGroup();
    if (threadId() % WAVE == 0) ofWave[threadId() / WAVE] = value;
    syncGroup();
    return largestOfLanes(ofWave[lesser(threadId() % (THREADS / WAVE), groupSize() / WAVE - 1)], THREADS / WAVE);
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
