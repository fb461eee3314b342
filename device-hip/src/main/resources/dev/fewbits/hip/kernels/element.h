// How one element is encoded and decoded under its block's scale: the twin of ElementRule.
#pragma once
#include "solver.h"

FN float effectiveScale(const Rule& rule, float stored, float tensorScale) {
    return rule.twoLevel == TENSOR_DIVIDES ? stored / tensorScale : tensorScale * stored;
}

FN BlockScale expand(const Rule& rule, StoredScale codes, float tensorScale, bool solved) {
    float stored = decodeFloat(rule.scaleFormat, codes.multiplier);
    float scale = effectiveScale(rule, stored, tensorScale);
    float tensorFactor = rule.twoLevel == TENSOR_DIVIDES ? tensorScale : 1 / tensorScale;
    float factor = rule.application == DIVIDE ? scale : roundedTo(rule.elementWorking, tensorFactor / stored);
    if (rule.quirks == TORCHAO) {
        factor = asOnX86(factor, stored, tensorScale);
        if (solved && rule.method != AMAX) factor = torchaoFactor(rule, codes.multiplier, factor);
    }
    if (rule.quirks == VLLM && solved && stored == 0) factor = 0;
    return {scale, factor, rule.zeroPoint == NO_ZERO ? 0 : decodeFloat(rule.zeroFormat, codes.zeroPoint)};
}

FN float scaledValue(const Rule& rule, float value, BlockScale block) {
    auto step = [&](float exact) { return roundedTo(rule.elementWorking, exact); };
    if (rule.zeroPoint == FLOAT_ZERO) {
        float offset = rule.shiftsFirst ? step(block.zero - step((rule.middle - rule.origin) * block.factor)) : block.zero;
        value = step(value - offset);
    }
    float scaled = step(rule.application == DIVIDE ? value / block.factor : value * block.factor);
    if (rule.zeroPoint == INT_ZERO && rule.shiftsFirst) return step(scaled + block.zero);
    return rule.dropsNegativeZero ? scaled + 0.0f : scaled;
}

// The element that a scaled value of zero gets.
FN float origin(const Rule& rule, BlockScale block) {
    return rule.zeroPoint == INT_ZERO && !rule.shiftsFirst ? block.zero : rule.origin;
}

// The element that decoding subtracts.
FN float centre(const Rule& rule, BlockScale block) { return rule.zeroPoint == INT_ZERO ? block.zero : rule.middle; }

FN u64 encodeElement(const Rule& rule, float value, BlockScale block, i64 index) {
    if (rule.quirks != TORCHAO && !isFinite(value)) return NO_CODE;
    float scaled = scaledValue(rule, value, block);
    if (isNan(scaled)) {
        if (rule.quirks == TORCHAO) return torchaoNanCode(rule.element, value, block.factor);
        scaled = 0;
    }
    u32 draw = drawAt(rule.rounding, rule.seed, index);
    if (isInteger(rule.element)) {
        i64 steps = roundToSteps(scaled, rule.element.fractionBits, rule.rounding, draw);
        return integerCode(rule.element, steps + (int)origin(rule, block));
    }
    if (rule.overflow == SATURATE && rule.element.kind != CODEBOOK) scaled = clamped(scaled, -rule.limit, rule.limit);
    return encode(rule.element, scaled, rule.rounding, rule.overflow, draw);
}

FN bool clips(const Rule& rule, float value, BlockScale block) {
    float scaled = scaledValue(rule, value, block);
    return scaled > rule.clipsAbove - origin(rule, block) || scaled < rule.clipsBelow - origin(rule, block);
}

// Right wherever the result is finite.
FN float plainValue(const Rule& rule, float element, BlockScale block) {
    float value = (element - centre(rule, block)) * block.scale;
    return rule.zeroPoint == FLOAT_ZERO ? value + block.zero : value;
}

FN float decodeElement(const Rule& rule, u64 code, BlockScale block) {
    float element = decodeFloat(rule.element, code);
    float value = plainValue(rule, element, block);
    if (isFinite(value)) return value;
    if (isGuarded(rule) && isFinite(element) && isFinite(block.scale) && isFinite(block.zero)) {
        return isNegative(value) ? -LARGEST_FLOAT : LARGEST_FLOAT;
    }
    return isNan(value) ? nanWithSign(false) : value;
}

// Walks along a row, and works a block's scale out again only on entering another block.
struct ScaleCursor {
    float tensorScale;
    i64 firstBlock;
    i64 validBefore;
    BlockScale current;
};

FN ScaleCursor cursorAt(const Scales& scales, float tensorScale, i64 row) {
    return {tensorScale, firstBlockOf(scales.grid, row), 0, {}};
}

FN BlockScale advance(ScaleCursor& cursor, const Rule& rule, const Scales& scales, i64 column) {
    if (column >= cursor.validBefore) {
        i64 gridColumn = gridColumnOf(scales.grid, column);
        StoredScale stored = loadScale(rule, scales, cursor.firstBlock + gridColumn);
        cursor.current = expand(rule, stored, cursor.tensorScale, scales.solved);
        if (rule.application == RATIO && scales.ranges) {
            float amax = greater(asFloat(scales.ranges[cursor.firstBlock + gridColumn].high), rule.minAmax);
            if (amax > 0 && cursor.current.scale == amax / rule.max) cursor.current.factor = rule.max / amax;
        }
        cursor.validBefore = scales.grid.groupOfColumn ? 0 : (gridColumn + 1) * scales.grid.blockColumns;
    }
    return cursor.current;
}
