// A scheme as numbers, with the limits that follow from it worked out by the host.
#pragma once
#include "tensor.h"

enum Method { AMAX, POWER_OF_TWO, RCEIL };
enum Levels { ONE_LEVEL, TENSOR_MULTIPLIES, TENSOR_DIVIDES };
enum Application { DIVIDE, RECIPROCAL, RATIO };
enum Quirks { NO_QUIRKS, TORCHAO, COMPRESSED_TENSORS, VLLM };
enum ZeroPoint { NO_ZERO, INT_ZERO, FLOAT_ZERO };

struct Rule {
    Format element;
    Format scaleFormat;
    Format zeroFormat;
    Format sourceType;      // bf16 or f16 for such a source, and otherwise f32
    Format working;         // what each step of scale arithmetic is rounded to
    Format elementWorking;  // and each step of scaling an element
    int method;
    int zeroPoint;
    int rounding;
    int overflow;
    int twoLevel;  // one of Levels
    int application;
    int quirks;
    int shiftsFirst;
    int dropsNegativeZero;
    int holdsZero;
    int maxExponent;
    float max;
    float limit;
    float minScale;
    float minAmax;
    float tensorAmax;  // 0 unless it is stated
    float middle;
    float origin;
    float clipsBelow;
    float clipsAbove;
    float doublesFrom;
    float lowestStored;
    float largestStored;
    float lowestTensorScale;
    float highestTensorScale;
    u64 seed;
};

FN bool isGuarded(const Rule& rule) { return rule.quirks == NO_QUIRKS; }

FN float roundedTo(Format working, float value) {
    return working.bits == 32 ? value : decodeFloat(working, encodeNearest(working, value, NON_FINITE));
}

// A block's range as integers that sort as floats do. Both only ever rise, because the low one is kept inverted.
struct Range {
    int high;
    int invertedLow;
};

// From a float's bits to such an integer, and back.
FN int sortKey(int bits) { return bits ^ (bits >> 31 & 0x7FFFFFFF); }
FN float highOf(Range range) { return asFloat(sortKey(range.high)); }
FN float lowOf(Range range) { return asFloat(sortKey(~range.invertedLow)); }
FN Range rangeOf(float low, float high) { return {sortKey(bitsOf(high)), ~sortKey(bitsOf(low))}; }

// The scales of a quantized tensor, each part as one long row.
struct Scales {
    u8* multipliers;
    u8* zeroPoints;
    Range* ranges;  // of scales that the portable kernels find; otherwise null
    Grid grid;
    float tensorScale;
    int solved;  // found by this operation, which leaves the tensor's amax in the status
};

struct BlockScale {
    float scale;   // decodes
    float factor;  // multiplies or divides a value before it is rounded
    float zero;
};

// A block's scale and zero point as they are stored.
struct StoredScale {
    u64 multiplier;
    u64 zeroPoint;
};

FN StoredScale loadScale(const Rule& rule, const Scales& scales, i64 block) {
    Tensor multipliers = {scales.multipliers, 1, 0, rule.scaleFormat};
    Tensor zeroPoints = {scales.zeroPoints, 1, 0, rule.zeroFormat};
    return {codeAt(multipliers, 0, block), rule.zeroPoint == NO_ZERO ? 0 : codeAt(zeroPoints, 0, block)};
}

FN void storeScale(const Rule& rule, const Scales& scales, i64 block, StoredScale stored) {
    storeWhole(scales.multipliers, rule.scaleFormat.bits, block, stored.multiplier);
    if (rule.zeroPoint != NO_ZERO) storeWhole(scales.zeroPoints, rule.zeroFormat.bits, block, stored.zeroPoint);
}
