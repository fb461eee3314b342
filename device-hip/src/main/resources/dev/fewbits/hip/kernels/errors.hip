// Error sums: the twin of ErrorTally, in an order of its own that depends on the shape alone.
#include "operations.h"

constexpr int THREADS = 256;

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

// What the reference is held against.
enum Subject { PLAIN_TENSOR, QUANTIZED_TENSOR, ROUND_TRIP };

struct Comparing {
    Scaling scaling;  // the values are the reference
    Tally* tallies;   // one for each group
    i64 subject;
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

FN void tallyOctet(Tally& tally, const Scaling& a, i64 subject, float tensorScale, Octet octet) {
    ScaleCursor cursor = subject == PLAIN_TENSOR ? ScaleCursor{} : cursorAt(a.scales, tensorScale, octet.row);
    for (i64 column = octet.from; column < octet.to; column++) {
        i64 index = octet.row * a.values.columns + column;
        double test;
        if (subject == PLAIN_TENSOR) {
            test = valueAt(a.codes, octet.row, column);
        } else {
            BlockScale block = advance(cursor, a.rule, a.scales, column);
            u64 code;
            if (subject == ROUND_TRIP) {
                float value = sourceValue(a, octet.row, column);
                code = checked(encodeElement(a.rule, value, block, index), a.status);
                tally.clipped += clips(a.rule, value, block);
            } else {
                code = codeAt(a.codes, octet.row, column);
            }
            test = decodeElement(a.rule, code, block);
        }
        add(tally, valueAt(a.values, octet.row, column), test, index);
    }
}

KERNEL(THREADS) sum_errors(Comparing comparing) {
    __shared__ Tally tallies[THREADS];
    const Scaling& a = comparing.scaling;
    float tensorScale = tensorScaleOf(a.rule, a.scales, a.status);
    Tally own = {0, 0, 0, 0, -1, 0, 0, 0, 0};
    FOR_EACH(number, octetCount(a.values)) tallyOctet(own, a, comparing.subject, tensorScale, octetAt(a.values, number));
    tallies[threadId()] = own;
    for (int half = THREADS / 2; half > 0; half /= 2) {
        syncGroup();
        if (threadId() < half) merge(tallies[threadId()], tallies[threadId() + half]);
    }
    if (threadId() == 0) comparing.tallies[groupId()] = tallies[0];
}
