// Brings a GEMM's operands into the forms that its kernels read: the twin of Side.
#include "operations.h"
#include "pairs.h"

// What the accumulator is given.
enum Presentation { BARE, CENTRED, DEQUANTIZED, BLOCK_SCALED, GROUP_SCALED };

// So low that no product with a zero can set a step's exponent.
constexpr int EXPONENT_OF_ZERO = -4000;

struct Side {
    Scaling operand;  // the values have the dequantized format, and no memory
    u32* values;      // [k][row]: f32, or for a chip the upper half of a double, which holds all of it
    int* exponents;   // for a chip
    float* scales;    // [segment][row]
    const int* segmentStarts;
    i64 segments;
    i64 pitch;
    int presentation;
    int minExponent;
    float flushedBelow;
    u32 keptOfFlushed;  // its sign, or nothing
};

FN int floatExponent(float value, int lowest) { return greater((int)(bitsOf(value) >> 23 & 0xFF) - 127, lowest); }

FN StoredScale storedScaleAt(const Scaling& a, i64 row, i64 k) {
    return loadScale(a.rule, a.scales, firstBlockOf(a.scales.grid, row) + gridColumnOf(a.scales.grid, k));
}

FN float presentedValue(const Side& side, i64 row, i64 k) {
    const Scaling& a = side.operand;
    if (side.presentation == BARE) return floatAt(a.codes, row, k);
    BlockScale block = expand(a.rule, storedScaleAt(a, row, k), a.scales.tensorScale, false);
    if (side.presentation != DEQUANTIZED) return floatAt(a.codes, row, k) - centre(a.rule, block);
    float value = decodeElement(a.rule, codeAt(a.codes, row, k), block);
    return decodeFloat(a.values.format, encodeNearest(a.values.format, value, SATURATE_FINITE));
}

KERNEL(256) lay_out_values(Side side) {
    const Scaling& a = side.operand;
    FOR_EACH(index, side.pitch * a.codes.columns) {
        i64 row = lesser(index % side.pitch, a.codes.rows - 1), k = index / side.pitch;
        float value = presentedValue(side, row, k);
        if (!side.exponents) {
            side.values[index] = bitsOf(value);
            continue;
        }
        double scaled = widen(value);
        int exponent = side.presentation == GROUP_SCALED ? 0 : floatExponent(value, side.minExponent);
        if (side.presentation >= BLOCK_SCALED) {
            float scale = decodeFloat(a.rule.scaleFormat, storedScaleAt(a, row, k).multiplier);
            scaled *= widen(scale);
            exponent += floatExponent(scale, minExponent(a.rule.scaleFormat));
        }
        if (scaled < side.flushedBelow && scaled > -side.flushedBelow) {
            scaled = asFloat((u32)(bitsOf(scaled) >> 32) & side.keptOfFlushed);
        }
        side.values[index] = bitsOf(isNan(scaled) ? widen(nanWithSign(false)) : scaled) >> 32;
        side.exponents[index] = scaled == 0 ? EXPONENT_OF_ZERO : exponent;
    }
}

KERNEL(256) lay_out_pairs(Side side) {
    const Tensor& codes = side.operand.codes;
    FOR_EACH(index, side.pitch * ceilDiv(codes.columns, PAIRED_STEP) * (PAIRED_STEP / 2)) {
        i64 row = index % side.pitch, even = index / side.pitch * 2;
        u32 halves = 0;
        NO_UNROLL for (i64 k = even; k < even + 2; k++) {
            float value = k < codes.columns && row < codes.rows ? floatAt(codes, row, k) : 0;
            u32 half = value == 0 ? 0 : floatExponent(value, side.minExponent) + EXPONENT_OFFSET;
            halves |= (isNan(value) ? MARK_OF_NAN : half) << 16 * (k - even);
            side.values[k * side.pitch + row] = isNan(value) ? 0 : bitsOf(value);
        }
        side.exponents[index] = halves;
    }
}

KERNEL(256) lay_out_scales(Side side) {
    const Scaling& a = side.operand;
    FOR_EACH(index, side.pitch * side.segments) {
        float scale = 1;
        if (side.presentation == CENTRED) {
            i64 row = lesser(index % side.pitch, a.codes.rows - 1);
            scale = decodeFloat(a.rule.scaleFormat, storedScaleAt(a, row, side.segmentStarts[index / side.pitch]).multiplier);
        }
        bool hasScales = side.presentation != BARE && side.presentation != DEQUANTIZED;
        side.scales[index] = hasScales ? effectiveScale(a.rule, scale, a.scales.tensorScale) : 1;
    }
}

struct Padding {
    Tensor source;
    u8* target;
    i64 pitch;  // in bytes
};

// Lengthens rows with zero bits. The padding that a row came with is cleared too, since it may hold anything.
KERNEL(256) pad_rows(Padding a) {
    FOR_EACH(index, a.source.rows * a.pitch) {
        i64 byte = index % a.pitch;
        i64 bitsLeft = a.source.columns * a.source.format.bits - byte * 8;
        u32 kept = bitsLeft <= 0 ? 0 : a.source.data[index / a.pitch * rowBytes(a.source) + byte];
        a.target[index] = kept & ((1u << clamped<i64>(bitsLeft, 0, 8)) - 1);
    }
}
