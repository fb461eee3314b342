// Cast, quantize and dequantize in every format and scheme, which arrive as arguments.
#include "operations.h"

KERNEL(256) cast_any(Casting a) {
    FOR_EACH(number, octetCount(a.source)) castOctet(a, octetAt(a.source, number));
}

KERNEL(256) clear_ranges(Solving a) {
    FOR_EACH(block, a.blocks) a.scaling.scales.ranges[block] = {(int)SIGN, (int)SIGN};
}

KERNEL(256) scan_ranges(Solving solving) {
    const Scaling& a = solving.scaling;
    bool symmetric = a.rule.zeroPoint == NO_ZERO;
    FOR_EACH(number, octetCount(a.values)) {
        Octet octet = octetAt(a.values, number);
        i64 gridColumn = octet.from / a.scales.grid.blockColumns;
        Range* slot = a.scales.ranges + firstBlockOf(a.scales.grid, octet.row) + gridColumn;
        for (i64 column = octet.from; column < octet.to; slot++) {
            i64 end = lesser(octet.to, ++gridColumn * a.scales.grid.blockColumns);
            Range range = {(int)SIGN, (int)SIGN};
            for (; column < end; column++) {
                u32 bits = bitsOf(sourceValue(a, octet.row, column));
                int key = symmetric ? bits & ~SIGN : sortKey(bits);
                range = {greater(range.high, key), greater(range.invertedLow, ~key)};
            }
            raiseTo(&slot->high, range.high);
            if (!symmetric) raiseTo(&slot->invertedLow, range.invertedLow);
            if (a.rule.twoLevel) raiseTo(&a.status->tensorAmax, range.high);
        }
    }
}

KERNEL(256) solve_scales(Solving solving) {
    const Scaling& a = solving.scaling;
    float tensorScale = tensorScaleOf(a.rule, a.scales, a.status);
    if (groupId() == 0 && threadId() == 0) a.status->tensorScale = tensorScale;
    FOR_EACH(block, solving.blocks) {
        // Without ranges there is one block, whose amax is the tensor's.
        Range range = a.scales.ranges ? a.scales.ranges[block] : Range{a.status->tensorAmax, 0};
        storeScale(a.rule, a.scales, block, solveRange(a.rule, range, tensorScale));
    }
}

KERNEL(256) encode_any(Scaling a) {
    float tensorScale = tensorScaleOf(a.rule, a.scales, a.status);
    FOR_EACH(number, octetCount(a.values)) {
        Octet octet = octetAt(a.values, number);
        ScaleCursor cursor = cursorAt(a.scales, tensorScale, octet.row);
        encodeOctet(a, octet, [&](i64 column) { return advance(cursor, a.rule, a.scales, column); });
    }
}

KERNEL(256) decode_any(Scaling a) {
    FOR_EACH(number, octetCount(a.values)) {
        Octet octet = octetAt(a.values, number);
        ScaleCursor cursor = cursorAt(a.scales, a.scales.tensorScale, octet.row);
        decodeOctet(a, octet, [&](i64 column) { return advance(cursor, a.rule, a.scales, column); });
    }
}
