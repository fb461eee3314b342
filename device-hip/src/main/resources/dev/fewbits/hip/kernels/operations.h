// The arguments of the elementwise operations, and each operation on one octet. The fast kernels fall back on these.
#pragma once
#include "element.h"

struct Casting {
    Tensor source;
    Tensor target;
    int rounding;
    int overflow;
    u64 seed;
    Status* status;
};

// Quantizing reads the values and writes the codes; dequantizing does the reverse.
struct Scaling {
    Tensor values;
    Tensor codes;
    Rule rule;
    Scales scales;
    Status* status;
};

struct Solving {
    Scaling scaling;
    i64 blocks;
};

FN void castOctet(const Casting& a, Octet octet) {
    writeOctet(a.target, octet, [&](i64 column) {
        u32 draw = drawAt(a.rounding, a.seed, octet.row * a.source.columns + column);
        double value = valueAt(a.source, octet.row, column);
        return checked(encode(a.target.format, value, a.rounding, a.overflow, draw), a.status);
    });
}

// A value to quantize. One that overflows f32 is refused under every rule.
FN float sourceValue(const Scaling& a, i64 row, i64 column) {
    u64 code = codeAt(a.values, row, column);
    float value = decodeFloat(a.values.format, code);
    if (!isFinite(value) && isFiniteCode(a.values.format, code)) a.status->refused = 1;
    return value;
}

template <class ScaleOf>
FN void encodeOctet(const Scaling& a, Octet octet, ScaleOf scaleOf) {
    writeOctet(a.codes, octet, [&](i64 column) {
        float value = sourceValue(a, octet.row, column);
        return checked(encodeElement(a.rule, value, scaleOf(column), octet.row * a.values.columns + column), a.status);
    });
}

template <class ScaleOf>
FN void decodeOctet(const Scaling& a, Octet octet, ScaleOf scaleOf) {
    writeOctet(a.values, octet, [&](i64 column) {
        float value = decodeElement(a.rule, codeAt(a.codes, octet.row, column), scaleOf(column));
        return checked(encodeNearest(a.values.format, value, SATURATE_FINITE), a.status);
    });
}
