// The error sums of symmetric nearest-even quantization, without making any code. Where RUNS_PER_BLOCK is above 0 it finds
// the scales on its way; otherwise they are stored already.
#include "scaled_runs.h"
#include "tally.h"

constexpr int SHARE = HELD_RUNS * RUN;

struct Measuring {
    Scaling scaling;
    Tally* tallies;  // one for each group
};

// The value of the code that a scaled value gets.
FN float nearestElement(float scaled) {
    constexpr Rule rule = RULE;
    Format f = rule.element;
    if (isInteger(f)) {
        float unit = floatPower(-f.fractionBits), magic = 0x1.8p23f * unit;
        return lesserNumber(greaterNumber(scaled, lowestStep(f) * unit), highestStep(f) * unit) + magic - magic;
    }
    // Adding a number whose last place is the element's does the rounding.
    float within = withinLimit(scaled, rule.limit), magic = 1.5f * floatPower(23 - f.fractionBits);
    float binade = greaterNumber(asFloat(bitsOf(within) & INFINITE), floatPower(minExponent(f)));
    return fused(binade, -magic, fused(binade, magic, within));
}

// A value of 16 bits that is not clipped by more than half lies so near its result that f32 holds their difference.
constexpr bool ERRORS_FIT_F32 = VALUE_BITS == 16 && Rule RULE.elementWorking.bits == 32;

FN bool isMeasurable(const Rule& rule, float amax, BlockScale block) {
    float top = isInteger(rule.element) ? highestStep(rule.element) * floatPower(-rule.element.fractionBits) : rule.limit;
    return isOrdinary(rule, amax, block) && block.scale >= 0x1p-70f && block.scale <= 0x1p60f &&
           (!ERRORS_FIT_F32 || amax <= 1.99f * top * block.scale);
}

// Counts are kept in floats, for the adders, which a GPU has more of than logic units. It returns the largest error.
FN double addOrdinary(Tally& tally, const Values (&held)[HELD_RUNS], BlockScale block) {
    constexpr Rule rule = RULE;
    float reciprocal = 1 / block.factor, clipped = 0, mismatches = 0, flushed = 0, largestFloat = 0;
    double largest = 0;
    forHeldRuns([&](int run) {
        UNROLL for (int i = 0; i < RUN; i++) {
            u32 code = codeIn(held[run], i);
            float value = decodeFinite(VALUES, code), scaled = scaledOrdinary(code, block, reciprocal);
            float element = nearestElement(scaled), test = element * block.scale;
            bool clips = rule.clipsBelow == -rule.clipsAbove ? magnitude(scaled) > rule.clipsAbove
                                                             : scaled > rule.clipsAbove || scaled < rule.clipsBelow;
            clipped += clips ? 1.0f : 0.0f;
            float differs = test != value ? 1.0f : 0.0f;
            mismatches += differs;
            flushed = fused(differs, saturated(fused(magnitude(element), -0x1p64f, 1.0f)), flushed);
            double reference = value, difference = ERRORS_FIT_F32 ? (double)(test - value) : (double)test - reference;
            tally.signal = fused(reference, reference, tally.signal);
            tally.noise = fused(difference, difference, tally.noise);
            tally.error += difference;
            largestFloat = greaterNumber(largestFloat, magnitude(test - value));
            largest = greater(largest, magnitude(difference));
        }
    });
    tally.clipped += (int)clipped;
    tally.mismatches += (int)mismatches;
    tally.flushed += (int)flushed;
    return ERRORS_FIT_F32 ? largestFloat : largest;
}

// Both see the tensor as one long row.
FN void addAny(Tally& tally, Scaling a, i64 share, BlockScale block) {
    fixRule(a);
    NO_UNROLL for (int i = 0; i < SHARE; i++) addRoundTrip(tally, a, 0, share * SHARE + i, block);
}

// Where in its share the group's largest error lies. One thread knows the share's scale.
FN int firstWithError(const Scaling& a, const Tally& total, bool knowsScale, BlockScale scale) {
    __shared__ BlockScale block;
    __shared__ int fromEnd;
    if (knowsScale) block = scale, fromEnd = 0;
    syncGroup();
    if (threadId() < SHARE) {
        Tally one = {0, 0, 0, 0, -1, 0, 0, 0, 0};
        addRoundTrip(one, a, 0, total.maxErrorIndex + threadId(), block);
        if (one.maxAbsError == total.maxAbsError) raiseAtomically(&fromEnd, SHARE - threadId());
    }
    syncGroup();
    return SHARE - fromEnd;
}

KERNEL(THREADS) measure_runs(Measuring measuring) {
    constexpr int LANES = RUNS_PER_BLOCK > 0 ? RUNS_PER_BLOCK / HELD_RUNS : 1;
    Scaling& a = measuring.scaling;
    fixRule(a);
    float tensorScale = tensorScaleOf(a.rule, a.scales, a.status);
    i64 shares = (u64)runCount(a.values) / HELD_RUNS;
    // Until the end, the largest error has the index of its share's first element.
    Tally own = {0, 0, 0, 0, -1, 0, 0, 0, 0};
    BlockScale ofWorst = {};
    for (i64 first = groupId() * THREADS; first < shares; first += groupCount() * THREADS) {
        i64 share = first + threadId(), number = lesser(share, shares - 1) * HELD_RUNS;
        Values held[HELD_RUNS];
        forHeldRuns([&](int i) { held[i] = loadRun<VALUE_BITS>(a.values, number + i); });
        float amax = valueOfCode(largestOfLanes(largestCodeIn(held), LANES));
        if (share >= shares) continue;
        BlockScale block = RUNS_PER_BLOCK > 0 ? expand(a.rule, solveSymmetric(a.rule, amax, tensorScale), tensorScale, true)
                                              : storedScaleOfRun(a, tensorScale, number);
        double before = own.maxAbsError;
        if (isMeasurable(a.rule, amax, block)) {
            double largest = addOrdinary(own, held, block);
            own.maxAbsError = largest > before ? largest : before;
        } else if (amax != 0 || !isFinite(block.scale) || a.rule.quirks != NO_QUIRKS) {
            addAny(own, a, share, block);
        }
        if (own.maxAbsError > before) {
            own.maxErrorIndex = share * SHARE;
            ofWorst = block;
        }
    }
    const Tally& total = totalOfGroup<THREADS>(own);
    int offset = total.maxErrorIndex < 0 ? 0 : firstWithError(a, total, total.maxErrorIndex == own.maxErrorIndex, ofWorst);
    if (threadId() == 0) {
        measuring.tallies[groupId()] = total;
        measuring.tallies[groupId()].maxErrorIndex += offset;
    }
}
