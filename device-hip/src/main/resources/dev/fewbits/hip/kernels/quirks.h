// Where peers depart from the plain rules: the twin of TorchaoQuirks and CompressedTensorsQuirks.
// The signs of NaNs are those of an x86 CPU.
#pragma once
#include "rule.h"

// ceil(log2(value)), where the logarithm is first rounded to f32.
FN int torchaoCeilLog2(float value) {
    int exponent = exponentOf((double)value);
    if (value == 0 || !isFinite(value)) return exponent;
    double x = (double)value * doublePower(-exponent) - 1;
    if (x > 0.001) return exponent + 1;
    double logarithm = x * (1 - x * (1.0 / 2 - x * (1.0 / 3 - x * (1.0 / 4 - x * (1.0 / 5 - x / 6)))));
    return exponent + ((float)(exponent + logarithm / 0.6931471805599453) > (float)exponent);
}

FN u32 torchaoScaleCode(const Rule& rule, float amax) {
    if (isNan(amax)) return 255;
    if (rule.method == RCEIL) return clamped(torchaoCeilLog2(amax / rule.max), -127, 127) + 127;
    bool doubled = asFloat(bitsOf(amax) & 0x7FFFFF | 0x3F800000) >= rule.doublesFrom;
    return clamped((int)(bitsOf(amax) >> 23) - rule.maxExponent + doubled, 0, 255);
}

FN float torchaoFactor(const Rule& rule, u64 scaleCode, float plain) {
    if (scaleCode == 0) return rule.method == RCEIL ? 1 : 0x1p126f;
    if (scaleCode == 255) return rule.method == RCEIL ? nanWithSign(false) : 0;
    return plain;
}

// The code of an element whose scaled value is NaN.
FN u64 torchaoNanCode(Format f, float value, float factor) {
    if (isInteger(f)) return integerCode(f, 0);
    if (f.kind == FNUZ) return signBit(f);
    bool negative = isNan(value) ? isNegative(value) : !isNan(factor) || isNegative(factor);
    u32 nan = !isNan(value) && isNan(factor) && negative ? 0x7FF00000 : QUIET_NAN;
    int dropped = 23 - f.fractionBits;
    u32 wrapped = (nan + ((u32)(f.bias - 127) << 23) + (1u << (dropped - 1)) - 1) >> dropped;
    return (f.kind == FINITE ? wrapped & (2 * signBit(f) - 1) : signBit(f) - 1) | (negative ? signBit(f) : 0);
}

// A NaN result gets the sign of a NaN operand, and otherwise a minus.
FN float asOnX86(float result, float left, float right) {
    return !isNan(result) ? result : isNan(left) ? left : isNan(right) ? right : nanWithSign(true);
}

FN float compressedTensorsDivisor(const Rule& rule, float reach, float amax) {
    float reciprocal = roundedTo(rule.working, 1 / greater(amax, floatPower(minExponent(rule.working))));
    float divisor = roundedTo(rule.working, reciprocal * reach);
    return isFinite(divisor) ? divisor : 1;
}

// What replaces a scale of zero.
FN float compressedTensorsEpsilon(const Rule& rule) {
    return floatPower(-(rule.scaleFormat.bits == 32 ? rule.working : rule.scaleFormat).fractionBits);
}

FN u32 compressedTensorsScaleCode(const Rule& rule, float amax) {
    Format type = rule.sourceType;
    int exponent = greater((int)(bitsOf(amax) >> 23) - 127, minExponent(type));
    double significand = amax * doublePower(-exponent);
    exponent += significand >= rule.doublesFrom;
    if (exponent > type.bias) return 255;
    int code = significand + 1 < rule.doublesFrom ? 0 : clamped(exponent - rule.maxExponent + 127, 0, 254);
    return code - 127 < minExponent(type) - type.fractionBits ? 127 : code;
}
