// Where codes and scales lie in memory: the twin of Packing and BlockGrid.
#pragma once
#include "format.h"

// Memory is aligned to a whole code where codes fill whole bytes.
struct Tensor {
    u8* data;
    i64 rows;
    i64 columns;
    Format format;
};

FN i64 rowBytes(const Tensor& t) { return (t.columns * t.format.bits + 7) >> 3; }

FN u64 codeAt(const Tensor& t, i64 row, i64 column) {
    int bits = t.format.bits;
    const u8* at = t.data + row * rowBytes(t) + (column * bits >> 3);
    switch (bits) {
        case 8: return *at;
        case 16: return *(const u16*)at;
        case 32: return *(const u32*)at;
        case 64: return *(const u64*)at;
    }
    int shift = column * bits & 7;
    u64 code = *at >> shift;
    for (int done = 8 - shift; done < bits; done += 8) code |= (u64)*++at << done;
    return code & ((1ull << bits) - 1);
}

FN double valueAt(const Tensor& t, i64 row, i64 column) { return decode(t.format, codeAt(t, row, column)); }
FN float floatAt(const Tensor& t, i64 row, i64 column) { return decodeFloat(t.format, codeAt(t, row, column)); }

// Stores the element with this row-major index in a tensor of 8, 16, 32 or 64 bits.
FN void storeWhole(u8* data, int bits, i64 index, u64 code) {
    switch (bits) {
        case 8: data[index] = (u8)code; break;
        case 16: ((u16*)data)[index] = (u16)code; break;
        case 32: ((u32*)data)[index] = (u32)code; break;
        default: ((u64*)data)[index] = code;
    }
}

// Up to eight neighbours in a row. Eight codes of any width fill whole bytes, so no two octets share one.
struct Octet {
    i64 row;
    i64 from;
    i64 to;
};

FN i64 octetCount(const Tensor& t) { return t.rows * ((t.columns + 7) >> 3); }

FN Octet octetAt(const Tensor& t, i64 number) {
    i64 perRow = (t.columns + 7) >> 3;
    i64 from = number % perRow * 8;
    return {number / perRow, from, lesser(from + 8, t.columns)};
}

// Writes codeOf(column) for each element of an octet, and clears the padding after it.
template <class CodeOf>
FN void writeOctet(const Tensor& t, Octet octet, CodeOf codeOf) {
    int bits = t.format.bits;
    bool whole = bits >= 8 && (bits & (bits - 1)) == 0;
    u8* at = t.data + octet.row * rowBytes(t) + (octet.from * bits >> 3);
    u32 pending = 0;
    int held = 0;
    NO_UNROLL for (i64 column = octet.from; column < octet.to; column++) {
        u64 code = codeOf(column);
        if (whole) {
            storeWhole(at, bits, column - octet.from, code);
            continue;
        }
        for (int left = bits; left > 0; left -= 8, code >>= 8) {
            pending |= ((u32)code & ((1u << lesser(left, 8)) - 1)) << held;
            held += lesser(left, 8);
            if (held >= 8) {
                *at++ = (u8)pending;
                pending >>= 8;
                held -= 8;
            }
        }
    }
    if (held > 0) *at = (u8)pending;
}

struct Grid {
    i64 blockRows;
    i64 blockColumns;
    i64 matrixRows;
    i64 gridRowsPerMatrix;
    i64 gridColumns;
    const int* groupOfColumn;  // null unless columns are assigned to groups
};

LONG_FN i64 gridRowOf(i64 row, i64 matrixRows, i64 gridRowsPerMatrix, i64 blockRows) {
    return row / matrixRows * gridRowsPerMatrix + row % matrixRows / blockRows;
}

FN i64 firstBlockOf(const Grid& grid, i64 row) {
    i64 gridRow = grid.blockRows == 1 ? row : gridRowOf(row, grid.matrixRows, grid.gridRowsPerMatrix, grid.blockRows);
    return gridRow * grid.gridColumns;
}

FN i64 gridColumnOf(const Grid& grid, i64 column) {
    return grid.groupOfColumn ? grid.groupOfColumn[column] : column / grid.blockColumns;
}

// What a launch tells the host. It starts as zeros.
struct Status {
    int refused;     // some value has no code or may not be quantized
    int tensorAmax;  // the bits of the largest magnitude
    float tensorScale;
};

FN u64 checked(u64 code, Status* status) {
    if (code == NO_CODE) status->refused = 1;
    return code;
}
