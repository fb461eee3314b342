// Encoding and decoding in any format: the twin of FloatFormat, IntFormat, Codebook and Draws.
#pragma once
#include "platform.h"

enum Kind { IEEE, NAN_ONLY, FNUZ, FINITE, POWERS_OF_TWO, SIGNED_INT, BIASED_INT, CODEBOOK };
enum Rounding { NEAREST_EVEN, NEAREST_AWAY, TOWARD_ZERO, UP, DOWN, STOCHASTIC };
enum Overflow { SATURATE, SATURATE_FINITE, NON_FINITE };

// Entry i of a codebook.
struct Entry {
    float value;     // of the code i
    float boundary;  // the largest number that gets the value with i others below it
    u32 code;        // of that value
};

struct Format {
    int kind;
    int bits;
    int fractionBits;  // the mantissa of a float
    int bias;          // for a codebook, the number of its values
    const Entry* entries;
};

// No format has this code: a value that cannot be encoded.
constexpr u64 NO_CODE = ~0ull;

FN Format f32Format() { return {IEEE, 32, 23, 127, nullptr}; }
FN bool isInteger(Format f) { return f.kind == SIGNED_INT || f.kind == BIASED_INT; }
FN u64 signBit(Format f) { return f.kind == POWERS_OF_TWO ? 0 : 1ull << (f.bits - 1); }
FN int exponentBits(Format f) { return f.bits - f.fractionBits - (f.kind != POWERS_OF_TWO); }
FN int minExponent(Format f) { return f.kind == POWERS_OF_TWO ? -f.bias : 1 - f.bias; }
FN i64 lowestStep(Format f) { return f.kind == SIGNED_INT ? -(1ll << (f.bits - 1)) : -(i64)f.bias; }
FN i64 highestStep(Format f) { return lowestStep(f) + (1ll << f.bits) - 1; }

// Whether a code is the top bits of an f32, as in bf16.
FN bool isShortFloat(Format f) { return f.kind == IEEE && exponentBits(f) == 8 && f.bias == 127 && f.bits <= 32; }

// Whether the values lie well inside f32, subnormals included.
FN bool isSmallFloat(Format f) {
    return f.kind <= FINITE && exponentBits(f) <= 6 && f.fractionBits <= 16 && f.bias >= 0 && f.bias <= 64;
}

FN u64 maxCode(Format f) {
    u64 allOnes = (1ull << (exponentBits(f) + f.fractionBits)) - 1;
    return allOnes - (f.kind == IEEE ? 1ull << f.fractionBits : f.kind == NAN_ONLY || f.kind == POWERS_OF_TWO);
}

FN i64 stepsOf(Format f, u64 code) {
    return f.kind == SIGNED_INT ? (i64)(code << (64 - f.bits)) >> (64 - f.bits) : (i64)code - f.bias;
}

LONG_FN double decode(Format f, u64 code) {
    if (f.kind == CODEBOOK) return widen(code < (u64)f.bias ? f.entries[code].value : nanWithSign(false));
    if (isInteger(f)) return (double)stepsOf(f, code) * doublePower(-f.fractionBits);
    if (f.kind == FNUZ && code == signBit(f)) return widen(nanWithSign(false));
    u64 size = code & ~signBit(f);
    u64 sign = (u64)(size != code) << 63;
    if (size > maxCode(f)) return asDouble(sign | (f.kind == IEEE && size == maxCode(f) + 1 ? 0xFFEull : 0xFFFull) << 51);
    int field = (int)(size >> f.fractionBits);
    u64 one = 1ull << f.fractionBits;
    u64 significand = (size & (one - 1)) + (field == 0 && f.kind != POWERS_OF_TWO ? 0 : one);
    double value = (double)significand * doublePower(-f.fractionBits);
    return asDouble(sign | bitsOf(value * doublePower(greater(field - f.bias, minExponent(f)))));
}

// The value of a finite code of a short or small float.
FN float decodeFinite(Format f, u32 code) {
    if (isShortFloat(f)) return asFloat(code << (32 - f.bits));
    u32 spread = (int)(code << (32 - f.bits)) >> (8 - exponentBits(f));
    return asFloat(spread & (SIGN | (u32)(signBit(f) - 1) << (23 - f.fractionBits))) * floatPower(127 - f.bias);
}

FN bool isFiniteCode(Format f, u64 code) {
    return f.kind == FNUZ ? code != signBit(f) : isInteger(f) || (code & ~signBit(f)) <= maxCode(f);
}

// As decode, rounded to f32.
LONG_FN float decodeFloat(Format f, u64 code) {
    if (isShortFloat(f) || (isSmallFloat(f) && isFiniteCode(f, code))) return decodeFinite(f, (u32)code);
    if (isInteger(f) && f.bits <= 24) return (float)(int)stepsOf(f, code) * floatPower(-f.fractionBits);
    if (f.kind == POWERS_OF_TWO && f.bits == 8 && f.bias == 127) {
        return asFloat(code == 0 ? 1 << 22 : code == 255 ? QUIET_NAN : (u32)code << 23);
    }
    return narrow(decode(f, code));
}

FN u64 mix64(u64 x) {
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9ull;
    x = (x ^ x >> 27) * 0x94D049BB133111EBull;
    return x ^ x >> 31;
}

FN u32 mix32(u32 x) {
    x = (x ^ x >> 16) * 0x85EBCA6Bu;
    x = (x ^ x >> 13) * 0xC2B2AE35u;
    return x ^ x >> 16;
}

// An element's draw, in units of 2^-24.
FN u32 drawAt(int rounding, u64 seed, u64 index) {
    if (rounding != STOCHASTIC) return 0;
    u64 key = mix64(mix64(seed + 0x9E3779B97F4A7C15ull) + (index >> 32));
    return mix32(mix32((u32)index + (u32)key) ^ (u32)(key >> 32)) >> 8;
}

FN int exponentOf(double value) { return (int)(bitsOf(value) >> 52 & 0x7FF) - 1023; }

// A magnitude in steps of some power of two. The fraction counts 2^-64, and its last bit stands for all below.
struct Steps {
    u64 whole;
    u64 fraction;
};

FN Steps inSteps(double value, int stepExponent) {
    u64 significand = bitsOf(value) & ((1ull << 52) - 1) | (u64)(exponentOf(value) > -1023) << 52;
    int shift = 52 + stepExponent - greater(exponentOf(value), -1022);
    if (shift <= 0) return {significand, 0};  // exact at 0, and beyond every range below it
    if (shift < 64) return {significand >> shift, significand << (64 - shift)};
    u64 kept = significand >> lesser(shift - 64, 63);
    return {0, kept | (kept << lesser(shift - 64, 63) != significand)};
}

FN bool stepsAway(int rounding, u64 fraction, bool lowerIsOdd, bool negative, u32 draw) {
    constexpr u64 HALF = 1ull << 63;
    switch (rounding) {
        case NEAREST_EVEN: return fraction > HALF || (fraction == HALF && lowerIsOdd);
        case NEAREST_AWAY: return fraction >= HALF;
        case UP: return fraction > 0 && !negative;
        case DOWN: return fraction > 0 && negative;
        case STOCHASTIC: return fraction > (u64)draw << 40;
        default: return false;
    }
}

FN bool truncates(int rounding, bool negative) { return rounding == TOWARD_ZERO || rounding == (negative ? UP : DOWN); }

// Rounds value * 2^fractionBits to a whole number. Beyond 2^52, infinity included, only the sign is right.
FN i64 roundToSteps(double value, int fractionBits, int rounding, u32 draw) {
    Steps steps = inSteps(value, -fractionBits);
    i64 whole = steps.whole + stepsAway(rounding, steps.fraction, steps.whole & 1, isNegative(value), draw);
    return isNegative(value) ? -whole : whole;
}

// Saturates.
FN u64 integerCode(Format f, i64 steps) {
    return (clamped(steps, lowestStep(f), highestStep(f)) + f.bias) & ((1ull << f.bits) - 1);
}

FN u64 withSign(Format f, u64 size, bool negative) {
    return negative && (size != 0 || f.kind != FNUZ) ? size | signBit(f) : size;
}

FN u64 nanCode(Format f, bool negative) {
    if (f.kind == FNUZ) return signBit(f);
    if (f.kind == FINITE || f.kind >= SIGNED_INT) return NO_CODE;
    return withSign(f, maxCode(f) + 1 + (f.kind == IEEE ? 1ull << (f.fractionBits - 1) : 0), negative);
}

FN u64 nonFiniteCode(Format f, bool negative) {
    return f.kind == IEEE ? withSign(f, maxCode(f) + 1, negative) : nanCode(f, negative);
}

FN double rankedValue(Format f, int rank) { return widen(f.entries[f.entries[rank].code].value); }

FN u64 encodeInTable(Format f, double value, int rounding, bool mayOverflow, u32 draw) {
    double lowest = rankedValue(f, 0), highest = rankedValue(f, f.bias - 1);
    if (mayOverflow && (value < lowest || value > highest)) return NO_CODE;
    int rank = 0;
    for (int step = 1 << (f.bits - 1); step > 0; step /= 2) {
        if (rank + step < f.bias && value > widen(f.entries[rank + step - 1].boundary)) rank += step;
    }
    bool isBetween = value > lowest && value < highest && value != rankedValue(f, rank);
    if (rounding == NEAREST_EVEN || !isBetween) return f.entries[rank].code;
    int lower = rank - (value < rankedValue(f, rank));
    int inner = lower + (value < 0), outer = lower + !(value < 0);
    double fraction = (value - rankedValue(f, inner)) / (rankedValue(f, outer) - rankedValue(f, inner));
    Steps share = inSteps(fraction, 0);
    u64 covered = share.whole ? ~0ull : greater(share.fraction, 1ull);
    return f.entries[stepsAway(rounding, covered, false, value < 0, draw) ? outer : inner].code;
}

LONG_FN u64 encode(Format f, double value, int rounding, int overflow, u32 draw) {
    bool negative = isNegative(value);
    bool unsignedFloat = f.kind == POWERS_OF_TWO;
    if (isNan(value) || (unsignedFloat && value <= 0)) return nanCode(f, negative);
    if (!isFinite(value) && overflow != SATURATE) return nonFiniteCode(f, negative);
    bool mayOverflow = overflow == NON_FINITE && !truncates(rounding, negative);
    if (f.kind == CODEBOOK) return encodeInTable(f, value, rounding, overflow == NON_FINITE && !truncates(rounding, value < 0), draw);
    if (isInteger(f)) {
        i64 steps = roundToSteps(value, f.fractionBits, rounding, draw);
        return mayOverflow && (steps < lowestStep(f) || steps > highestStep(f)) ? NO_CODE : integerCode(f, steps);
    }
    if (!isFinite(value)) return withSign(f, maxCode(f), negative);
    int exponent = greater(exponentOf(value), minExponent(f));
    Steps steps = inSteps(value, exponent - f.fractionBits);
    u64 size = ((u64)(exponent - minExponent(f)) << f.fractionBits) + steps.whole;
    size += stepsAway(rounding, steps.fraction, unsignedFloat || (size & 1), negative, draw);
    size -= unsignedFloat && size > 0;
    return size > maxCode(f) && mayOverflow ? nonFiniteCode(f, negative) : withSign(f, lesser(size, maxCode(f)), negative);
}

// Rounds to nearest-even in a short float, or a small one with a mantissa. The value must lie within its range.
FN u32 encodeInRange(Format f, float value) {
    int dropped = 23 - f.fractionBits;
    u32 bits = bitsOf(value);
    if (isShortFloat(f)) return dropped == 0 ? bits : (bits + (1u << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
    // Adding a number whose last place is the target's does the rounding; every other step is exact.
    float binade = greaterNumber(asFloat(bits & INFINITE), floatPower(minExponent(f)));
    float rounded = fused(binade, -floatPower(dropped), fused(binade, floatPower(dropped), magnitude(value)));
    u32 size = bitsOf(rounded * floatPower(f.bias - 127)) >> dropped;
    return f.kind == FNUZ && size == 0 ? 0 : size | bits >> 31 << (f.bits - 1);
}

FN float largestOf(Format f) { return decodeFinite(f, (u32)maxCode(f)); }

LONG_FN u64 encodeNearest(Format f, float value, int overflow) {
    bool hasShortcut = isShortFloat(f) || (isSmallFloat(f) && f.fractionBits > 0);
    if (hasShortcut && magnitude(value) <= largestOf(f)) return encodeInRange(f, value);
    return encode(f, widen(value), NEAREST_EVEN, overflow, 0);
}
