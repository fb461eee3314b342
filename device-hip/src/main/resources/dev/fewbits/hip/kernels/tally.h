// Error sums: the twin of ErrorTally, in an order of its own that depends on the shape alone.
#pragma once
#include "operations.h"

struct Tally {
    double signal;
    double noise;
    double error;
    double maxAbsError;
    i64 maxErrorIndex;
    i64 mismatches;
    i64 nonFiniteMismatches;
    i64 flushed;
    i64 clipped;
};

FN void offer(Tally& tally, double absError, i64 index) {
    if (absError > tally.maxAbsError || (absError == tally.maxAbsError && index < tally.maxErrorIndex)) {
        tally.maxAbsError = absError;
        tally.maxErrorIndex = index;
    }
}

FN void add(Tally& tally, double reference, double test, i64 index) {
    if (!isFinite(reference) || !isFinite(test)) {
        bool differs = !(reference == test || (isNan(reference) && isNan(test)));
        tally.mismatches += differs;
        tally.nonFiniteMismatches += differs;
        return;
    }
    double difference = test - reference;
    tally.signal += reference * reference;
    tally.noise += difference * difference;
    tally.error += difference;
    tally.mismatches += difference != 0;
    tally.flushed += test == 0 && reference != 0;
    offer(tally, difference < 0 ? -difference : difference, index);
}

FN void merge(Tally& tally, const Tally& other) {
    tally.signal += other.signal;
    tally.noise += other.noise;
    tally.error += other.error;
    tally.mismatches += other.mismatches;
    tally.nonFiniteMismatches += other.nonFiniteMismatches;
    tally.flushed += other.flushed;
    tally.clipped += other.clipped;
    offer(tally, other.maxAbsError, other.maxErrorIndex);
}

// Adds what quantizing does to one element.
FN void addRoundTrip(Tally& tally, const Scaling& a, i64 row, i64 column, BlockScale block) {
    i64 index = row * a.values.columns + column;
    float value = sourceValue(a, row, column);
    u64 code = checked(encodeElement(a.rule, value, block, index), a.status);
    tally.clipped += clips(a.rule, value, block);
    add(tally, valueAt(a.values, row, column), decodeElement(a.rule, code, block), index);
}

// The whole group must call it, and every thread gets the total.
template <int THREADS>
FN const Tally& totalOfGroup(const Tally& own) {
    __shared__ Tally tallies[THREADS];
    tallies[threadId()] = own;
    for (int half = THREADS / 2; half > 0; half /= 2) {
        syncGroup();
        if (threadId() < half) merge(tallies[threadId()], tallies[threadId() + half]);
    }
    syncGroup();
    return tallies[0];
}
