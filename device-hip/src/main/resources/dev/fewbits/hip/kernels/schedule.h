// What every GEMM kernel does around its sums: scaling, promotion, split-K, bias and output. The twin of Definition.
#pragma once
#include "tensor.h"

enum ScaleOrder { A_THEN_B, B_THEN_A, PRODUCT };
enum Output { OUT_F32, OUT_BF16, OUT_F16, OUT_INT32 };

// Slices come in the order in which they are joined. A finished one goes on a stack, whose top two are then added
// `joins` times.
struct Interval {
    int from;
    int to;
    int segment;
    int joins;
    int endsSegment;
    int endsSlice;
    int takesStart;  // whether this opens the slice that c belongs to
    int unused;
};

// Scale panels are padded so that the widest tile may read past the last row.
struct Product {
    u8* result;
    const void* start;  // null if there is none; f32, or f64 for int32 output, and likewise the bias
    const void* bias;
    const Interval* intervals;
    const float* scalesA;  // [segment][row]
    const float* scalesB;
    Status* status;
    i64 m;
    i64 n;
    i64 pitchA;
    i64 pitchB;
    int intervalCount;
    int order;
    int scalesSums;
    int accumulatorTakesStart;
    int output;
    int partialFormat;
    u32 nanBits;  // 0 if NaNs stay as they are
    int limitsToInt32;
};

struct Place {
    i64 row;
    i64 column;
};

FN Format halfFormat(int output) { return output == OUT_BF16 ? Format{IEEE, 16, 7, 127} : Format{IEEE, 16, 10, 15}; }

// Nearest-even in bf16 or f16, overflowing to infinity.
FN u32 halfCode(int output, float value) {
    Format f = halfFormat(output);
    if (isNan(value)) return nanCode(f, isNegative(value));
    if (output == OUT_F16 && magnitude(value) >= 65520) return nonFiniteCode(f, isNegative(value));
    return encodeInRange(f, value);
}

LONG_FN float roundPartial(int format, float value) {
    if (format == OUT_F32) return value;
    u32 code = halfCode(format, value);
    bool overflowed = format == OUT_F16 && (code & 0x7C00) == 0x7C00;
    return overflowed ? value * asFloat(INFINITE) : decodeFinite(halfFormat(format), code);
}

FN bool inside(const Product& p, Place at) { return at.row < p.m && at.column < p.n; }

FN float startAt(const Product& p, Place at) {
    return p.start && inside(p, at) ? ((const float*)p.start)[at.row * p.n + at.column] : 0;
}

template <int OUTPUT, int N, class PlaceOf>
FN void storeAs(const Product& p, PlaceOf placeOf, const float (&sums)[N]) {
    UNROLL for (int i = 0; i < N; i++) {
        Place at = placeOf(i);
        if (!inside(p, at)) continue;
        float value = p.bias ? sums[i] + ((const float*)p.bias)[at.column] : sums[i];
        if (isNan(value) && p.nanBits) value = asFloat(p.nanBits);
        i64 index = at.row * p.n + at.column;
        if (OUTPUT == OUT_F32) {
            ((float*)p.result)[index] = value;
        } else {
            ((u16*)p.result)[index] = (u16)halfCode(OUTPUT, value);
        }
    }
}

template <int N, class PlaceOf>
FN void store(const Product& p, PlaceOf placeOf, const float (&sums)[N]) {
    switch (p.output) {
        case OUT_F32: return storeAs<OUT_F32>(p, placeOf, sums);
        case OUT_BF16: return storeAs<OUT_BF16>(p, placeOf, sums);
        default: return storeAs<OUT_F16>(p, placeOf, sums);
    }
}

// The two scales of each of a thread's elements. Those of one row or column share a register.
template <int N>
struct ScalePairs {
    float a[N];
    float b[N];
};

template <int N, class PlaceOf>
FN ScalePairs<N> scalesOf(const Product& p, int segment, PlaceOf placeOf) {
    const float* a = p.scalesA + segment * p.pitchA;
    const float* b = p.scalesB + segment * p.pitchB;
    ScalePairs<N> scales;
    UNROLL for (int i = 0; i < N; i++) {
        scales.a[i] = a[placeOf(i).row];
        scales.b[i] = b[placeOf(i).column];
    }
    return scales;
}

template <int N>
FN void applyScales(int order, const ScalePairs<N>& scales, float (&dots)[N]) {
    if (order == A_THEN_B) {
        UNROLL for (int i = 0; i < N; i++) dots[i] = dots[i] * scales.a[i] * scales.b[i];
    } else if (order == B_THEN_A) {
        UNROLL for (int i = 0; i < N; i++) dots[i] = dots[i] * scales.b[i] * scales.a[i];
    } else {
        UNROLL for (int i = 0; i < N; i++) dots[i] = dots[i] * (scales.a[i] * scales.b[i]);
    }
}

// What a schedule may hold. The simpler ones need fewer registers, and have at least one interval.
// UNPROMOTED_SLICE is one slice whose segments are one interval each.
enum Cuts { ONE_INTERVAL, ONE_SEGMENT, UNPROMOTED_SLICE, ONE_SLICE, ANY_CUTS };

constexpr int DEEPEST_STACK = 11;  // for 1024 slices, joined pairwise

template <int N, class PlaceOf>
FN void startFrom(const Product& p, bool takesStart, PlaceOf placeOf, float (&values)[N]) {
    UNROLL for (int i = 0; i < N; i++) values[i] = 0;
    if (takesStart && p.start) {
        UNROLL for (int i = 0; i < N; i++) values[i] = startAt(p, placeOf(i));
    }
}

// Sums the segment that starts with the given interval, and returns the number of its last one.
// Where sums are not scaled, a slice is one segment, and its dot is its total.
template <int CUTS, int N, class PlaceOf, class Sum>
FN int sumSegment(const Product& p, int number, PlaceOf placeOf, Sum sum, float (&dots)[N]) {
    Interval interval = p.intervals[number];
    bool direct = CUTS == ONE_INTERVAL || (CUTS == ANY_CUTS && p.accumulatorTakesStart);
    startFrom(p, interval.takesStart && (direct ? p.accumulatorTakesStart : !p.scalesSums), placeOf, dots);
    if (CUTS == ONE_INTERVAL) {
        sum(interval.from, interval.to, dots);
        if (p.scalesSums) {
            UNROLL for (int i = 0; i < N; i++) dots[i] += 0.0f;
        }
        return number;
    }
    for (;; number++) {
        Interval next = p.intervals[lesser(number + 1, p.intervalCount - 1)];
        float sums[N];
        UNROLL for (int i = 0; i < N; i++) sums[i] = direct ? dots[i] : 0;
        sum(interval.from, interval.to, sums);
        UNROLL for (int i = 0; i < N; i++) dots[i] = direct ? sums[i] : dots[i] + sums[i];
        if (interval.endsSegment) return number;
        interval = next;
    }
}

// Puts a finished slice's totals on the stack, and leaves in them what is then on top.
template <int N>
FN void joinSlice(const Product& p, int joins, float (&stack)[DEEPEST_STACK][N], int& depth, float (&totals)[N]) {
    UNROLL for (int i = 0; i < N; i++) {
        totals[i] = roundPartial(p.partialFormat, totals[i]);
        NO_UNROLL for (int j = 1; j <= joins; j++) totals[i] = roundPartial(p.partialFormat, stack[depth - j][i] + totals[i]);
        stack[depth - joins][i] = totals[i];
    }
    depth += 1 - joins;
}

// The scales and the next interval are asked for first, so that they arrive while the accumulator runs.
template <int N, class PlaceOf, class Sum>
FN void runUnpromotedSlice(const Product& p, PlaceOf placeOf, Sum sum) {
    float totals[N];
    startFrom(p, true, placeOf, totals);
    int from = 0, to = p.intervals[0].to;
    NO_UNROLL for (int segment = 0; segment < p.intervalCount; segment++) {
        int next = p.intervals[lesser(segment + 1, p.intervalCount - 1)].to;
        ScalePairs<N> scales = scalesOf<N>(p, segment, placeOf);
        float dots[N] = {};
        sum(from, to, dots);
        UNROLL for (float& dot : dots) dot += 0.0f;
        applyScales(p.order, scales, dots);
        UNROLL for (int i = 0; i < N; i++) totals[i] += dots[i];
        from = to;
        to = next;
    }
    store(p, placeOf, totals);
}

// Works out and stores a thread's N elements. sum(from, to, c) runs the accumulator from the values in c.
template <int N, int CUTS, class PlaceOf, class Sum>
FN void runSchedule(const Product& p, PlaceOf placeOf, Sum sum) {
    if (CUTS == UNPROMOTED_SLICE) return runUnpromotedSlice<N>(p, placeOf, sum);
    float dots[N];
    if (CUTS <= ONE_SEGMENT) {
        sumSegment<CUTS>(p, 0, placeOf, sum, dots);
        if (p.scalesSums) applyScales(p.order, scalesOf<N>(p, 0, placeOf), dots);
        if (p.scalesSums || (CUTS == ONE_INTERVAL && !p.accumulatorTakesStart)) {
            if (p.start) {
                UNROLL for (int i = 0; i < N; i++) dots[i] += startAt(p, placeOf(i));
            } else {
                UNROLL for (float& dot : dots) dot += 0.0f;
            }
        }
        return store(p, placeOf, dots);
    }
    float totals[N], stack[DEEPEST_STACK][N];
    int depth = 0;
    bool opensSlice = true;
    startFrom(p, p.intervalCount == 0 || CUTS == ONE_SLICE, placeOf, totals);
    NO_UNROLL for (int number = 0; number < p.intervalCount; number++) {
        if (CUTS == ANY_CUTS && opensSlice) startFrom(p, p.intervals[number].takesStart, placeOf, totals);
        number = sumSegment<CUTS>(p, number, placeOf, sum, dots);
        Interval last = p.intervals[number];
        bool scaled = CUTS == ONE_SLICE || p.scalesSums;
        if (scaled) applyScales(p.order, scalesOf<N>(p, last.segment, placeOf), dots);
        UNROLL for (int i = 0; i < N; i++) totals[i] = scaled ? totals[i] + dots[i] : dots[i];
        opensSlice = last.endsSlice;
        if (CUTS == ANY_CUTS && opensSlice) joinSlice(p, last.joins, stack, depth, totals);
    }
    store(p, placeOf, totals);
}

// As runSchedule for a unit that sums integers: sum(from, to, c) adds to int32 values, which cannot overflow.
template <int N, int CUTS, class PlaceOf, class Sum>
FN void runIntegerSchedule(const Product& p, PlaceOf placeOf, Sum sum) {
    if (CUTS == ONE_INTERVAL && p.output == OUT_INT32) {
        int whole[N] = {};
        sum(0, p.intervals[0].to, whole);
        UNROLL for (int i = 0; i < N; i++) {
            if (inside(p, placeOf(i))) ((int*)p.result)[placeOf(i).row * p.n + placeOf(i).column] = whole[i];
        }
        return;
    }
    runSchedule<N, CUTS>(p, placeOf, [&](int from, int to, float (&c)[N]) {
        int whole[N] = {};
        sum(from, to, whole);
        UNROLL for (int i = 0; i < N; i++) c[i] = (float)whole[i];
    });
}
