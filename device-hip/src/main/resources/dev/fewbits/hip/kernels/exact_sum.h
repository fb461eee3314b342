// A sum of doubles without any rounding: the twin of ExactSum. Terms lie between 2^-704 and 2^560, or are not finite.
#pragma once
#include "format.h"

constexpr int LIMBS = 44;
constexpr int LOWEST_PLACE = -768;

// Most of it stays in `leading`; only what an addition would round away goes to the limbs, 32 bits to each.
struct ExactSum {
    double leading;
    i64 limbs[LIMBS];
};

FN void spill(ExactSum& sum, double value) {
    u64 significand = bitsOf(value) & ((1ull << 52) - 1) | 1ull << 52;
    int place = exponentOf(value) - 52 - LOWEST_PLACE;
    i64 sign = value < 0 ? -1 : 1;
    u64 upper = significand >> (32 - place % 32);
    sum.limbs[place / 32] += sign * (u32)(significand << place % 32);
    sum.limbs[place / 32 + 1] += sign * (u32)upper;
    sum.limbs[place / 32 + 2] += sign * (i64)(upper >> 32);
}

FN void addExactly(ExactSum& sum, double value) {
    double rounded = sum.leading + value;
    double taken = rounded - sum.leading;
    double lost = (sum.leading - (rounded - taken)) + (value - taken);
    sum.leading = rounded;
    if (lost != 0 && isFinite(lost)) spill(sum, lost);
}

FN void addProduct(ExactSum& sum, double a, double b) {
    double product = a * b;
    addExactly(sum, product);
    double rest = fused(a, b, -product);
    if (rest != 0 && isFinite(rest)) spill(sum, rest);
}

// Leaves each limb of sign * sum in [0, 2^32), and returns whether that is negative.
FN bool carry(ExactSum& sum, i64 sign) {
    i64 carried = 0;
    NO_UNROLL for (int i = 0; i < LIMBS; i++) {
        carried += sign * sum.limbs[i];
        sum.limbs[i] = (u32)carried;
        carried >>= 32;
    }
    return carried < 0;
}

// The sum cut to 53 bits, with the last one set if anything was lost. An exact zero is +0. It uses the sum up.
FN double roundedToOdd(ExactSum& sum) {
    if (!isFinite(sum.leading)) return sum.leading;
    if (sum.leading != 0) spill(sum, sum.leading);
    bool negative = carry(sum, 1);
    if (negative) carry(sum, -1);
    int top = LIMBS - 1;
    while (top >= 0 && sum.limbs[top] == 0) top--;
    if (top < 0) return 0;
    u64 head = (u64)sum.limbs[top] << 32 | sum.limbs[top - 1];
    int shift = leadingZeros(head);
    u64 next = (u64)sum.limbs[top - 2] << shift;
    head = head << shift | next >> 32;
    bool lost = (u32)next != 0 || (head & 0x7FF) != 0;
    for (int i = 0; i < top - 2; i++) lost |= sum.limbs[i] != 0;
    double size = (double)(head >> 11 | lost) * doublePower(LOWEST_PLACE + 32 * (top - 1) - shift + 11);
    return negative ? -size : size;
}
