// How a block's scale and zero point follow from its range: the twin of ScaleSolver.
#pragma once
#include "quirks.h"

// Rounds one step. Without quirks, a finite result stays finite.
FN float work(const Rule& rule, float value) {
    float rounded = roundedTo(rule.working, value);
    return isGuarded(rule) && !isFinite(rounded) ? value : rounded;
}

FN float solveTensorScale(const Rule& rule, float amax) {
    float reach = rule.max * rule.largestStored;
    if (rule.quirks == COMPRESSED_TENSORS) return compressedTensorsDivisor(rule, reach, amax);
    if (!isGuarded(rule)) return isNan(amax) ? nanWithSign(false) : work(rule, amax / reach);
    float scale = work(rule, rule.twoLevel == TENSOR_DIVIDES ? reach / amax : amax / reach);
    return amax == 0 ? 1 : clamped(scale, rule.lowestTensorScale, rule.highestTensorScale);
}

FN float tensorScaleOf(const Rule& rule, const Scales& scales, const Status* status) {
    if (!rule.twoLevel) return 1;
    if (!scales.solved) return scales.tensorScale;
    return solveTensorScale(rule, rule.tensorAmax > 0 ? rule.tensorAmax : asFloat(status->tensorAmax));
}

FN u32 powerOfTwoCode(const Rule& rule, float amax) {
    if (rule.quirks == TORCHAO) return torchaoScaleCode(rule, amax);
    if (rule.quirks == COMPRESSED_TENSORS) return compressedTensorsScaleCode(rule, amax);
    bool subnormal = amax < 0x1p-126f;
    u32 bits = bitsOf(subnormal ? amax * 0x1p64f : amax);
    bool doubled = asFloat((bits & 0x7FFFFF) | 0x3F800000) >= rule.doublesFrom;
    int code = (int)(bits >> 23) - (subnormal ? 64 : 0) - rule.maxExponent + doubled;
    return amax == 0 ? 0 : clamped(code, 0, 254);
}

FN u64 multiplierCode(const Rule& rule, float exact, bool isFlat) {
    bool anyScaleWillDo = rule.holdsZero && isGuarded(rule) && isFlat && rule.minScale == 0 && !rule.twoLevel;
    float scale = anyScaleWillDo ? 1 : greater(exact, rule.lowestStored);
    u64 code = encodeNearest(rule.scaleFormat, scale, isGuarded(rule) || rule.twoLevel ? SATURATE : SATURATE_FINITE);
    bool replaced = code == 0 && rule.quirks == COMPRESSED_TENSORS;
    return replaced ? encodeNearest(rule.scaleFormat, compressedTensorsEpsilon(rule), SATURATE) : code;
}

FN StoredScale solveSymmetric(const Rule& rule, float largest, float tensorScale) {
    float amax = greater(largest, rule.minAmax);
    if (rule.method != AMAX) return {powerOfTwoCode(rule, amax), 0};
    float scale = work(rule, amax / rule.max);
    scale = rule.twoLevel == TENSOR_DIVIDES ? scale * tensorScale : scale / tensorScale;
    if (isNan(scale)) scale = nanWithSign(!isNan(amax) && !isNan(tensorScale));
    return {multiplierCode(rule, scale, amax == 0), 0};
}

FN u64 integerZero(const Rule& rule, float low, float scale) {
    i64 lowest = lowestStep(rule.element);
    float steps = work(rule, low / scale);
    i64 zero = rule.shiftsFirst ? roundToSteps(work(rule, (float)lowest - steps), 0, NEAREST_EVEN, 0)
                                : lowest - roundToSteps(steps, 0, NEAREST_EVEN, 0);
    return integerCode(rule.zeroFormat, clamped(isNan(steps) ? 0 : zero, lowest, highestStep(rule.element)));
}

FN u64 floatZero(const Rule& rule, float low, float scale, bool isFlat) {
    float half = (float)(1 << (rule.element.bits - 1));
    float zero = isFlat ? low : asOnX86(low + half * scale, low, scale);
    if (isGuarded(rule) && !isFinite(zero)) zero = 2 * (low / 2 + half / 2 * scale);
    return encodeNearest(rule.zeroFormat, work(rule, zero), isGuarded(rule) ? SATURATE : SATURATE_FINITE);
}

FN StoredScale solveAffine(const Rule& rule, float lowest, float highest) {
    bool integer = rule.zeroPoint == INT_ZERO;
    float low = integer ? lesser(lowest, 0.0f) : lowest;
    float high = integer ? greater(highest, 0.0f) : highest;
    float steps = (float)((1 << rule.element.bits) - 1);
    float range = greater(work(rule, asOnX86(high - low, high, low)), rule.minAmax);
    bool overflowed = isGuarded(rule) && !isFinite(range);
    float exact = work(rule, overflowed ? high / steps - low / steps : asOnX86(range / steps, range, steps));
    u64 multiplier = multiplierCode(rule, exact, range == 0);
    float scale = decodeFloat(rule.scaleFormat, multiplier);
    if (!integer) return {multiplier, floatZero(rule, low, scale, isGuarded(rule) && range == 0)};
    // compressed-tensors finds the zero point before it replaces a scale of zero.
    return {multiplier, integerZero(rule, low, rule.quirks == COMPRESSED_TENSORS && exact == 0 ? 0 : scale)};
}

FN StoredScale solveRange(const Rule& rule, Range range, float tensorScale) {
    return rule.zeroPoint == NO_ZERO ? solveSymmetric(rule, highOf(range), tensorScale)
                                     : solveAffine(rule, lowOf(range), highOf(range));
}
