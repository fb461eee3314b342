// The matrix and conversion instructions, from published descriptions. It shares no code with the kernels, so it finds
// their mistakes; it cannot show that those descriptions are right.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string>

#include "model.h"
#include "services.h"

namespace standin {

struct Chip {
    const char* target;
    int wave;
    const char* halves;  // how it adds products of 16-bit floats: see model.h
    const char* narrow;  // and of FP8 and FP6. In both, K stands for the instruction's

    std::string name() const { return std::string(target, strcspn(target, ":")); }
    bool is(std::string_view other) const { return std::string_view(target, strcspn(target, ":")) == other; }
};

struct Layout {
    int exponentBits, mantissaBits, bias;
    enum { INFINITIES, ONE_NAN, NAN_FOR_MINUS_ZERO, NONE } specials;
};

inline Layout layoutOf(int type, bool fnuz) {
    switch (type) {
        case FP8: return fnuz ? Layout{4, 3, 8, Layout::NAN_FOR_MINUS_ZERO} : Layout{4, 3, 7, Layout::ONE_NAN};
        case BF8: return fnuz ? Layout{5, 2, 16, Layout::NAN_FOR_MINUS_ZERO} : Layout{5, 2, 15, Layout::INFINITIES};
        case FP6: return {2, 3, 1, Layout::NONE};
        case BF6: return {3, 2, 3, Layout::NONE};
        case FP4: return {2, 1, 1, Layout::NONE};
        case F16: return {5, 10, 15, Layout::INFINITIES};
        case BF16: return {8, 7, 127, Layout::INFINITIES};
        default: return {0, 7, 0, Layout::NONE};
    }
}

inline Number decode(Layout f, unsigned code) {
    int unit = 1 << f.mantissaBits, topField = (1 << f.exponentBits) - 1;
    int mantissa = code % unit, field = code / unit & topField;
    double sign = code >> (f.exponentBits + f.mantissaBits) ? -1 : 1;
    if (f.specials == Layout::INFINITIES && field == topField) return {mantissa ? NAN : sign * INFINITY, 0};
    if (f.specials == Layout::ONE_NAN && field == topField && mantissa == unit - 1) return {NAN, 0};
    if (f.specials == Layout::NAN_FOR_MINUS_ZERO && sign < 0 && field == 0 && mantissa == 0) return {NAN, 0};
    int exponent = std::max(field, 1) - f.bias;
    return {sign * std::ldexp(mantissa + (field ? unit : 0), exponent - f.mantissaBits), exponent};
}

// Nearest-even. It does not saturate: past the range lies infinity or NaN.
inline unsigned convert(Layout f, float value) {
    bool fnuz = f.specials == Layout::NAN_FOR_MINUS_ZERO;
    unsigned sign = std::signbit(value) ? 0x80 : 0;
    if (std::isnan(value)) return fnuz ? 0x80 : sign | 0x7F;
    double size = std::min<double>(std::fabs(value), 1e9);
    int exponent = std::max(size == 0 ? -99 : std::ilogb(size), 1 - f.bias);
    unsigned code = ((exponent + f.bias - 1) << f.mantissaBits) + std::nearbyint(std::ldexp(size, f.mantissaBits - exponent));
    if (fnuz) return code > 0x7F ? 0x80 : code ? sign | code : 0;
    return sign | std::min(code, f.specials == Layout::INFINITIES ? 0x7Cu : 0x7Fu);
}

// Row i of A, or column i of B, gathered from the lanes.
inline void gather(const Chip& chip, Instruction op, const Operands* lanes, bool ofA, int i, Number* row) {
    int type = ofA ? op.typeA : op.typeB;
    Layout layout = layoutOf(type, chip.is("gfx942"));
    int bits = 1 + layout.exponentBits + layout.mantissaBits, run = bits < 8 ? 32 : op.runOf8Bits;
    int groups = chip.is("gfx1100") ? 1 : chip.wave / 16;
    for (int k = 0; k < op.k; k++) {
        const Operands& holder = lanes[i + 16 * (k / run % groups)];
        auto bytes = (const uint8_t*)(ofA ? holder.a : holder.b);
        int first = (run * (k / (run * groups)) + k % run) * bits;
        unsigned code = bytes[first / 8] | (first % 8 + bits > 8 ? bytes[first / 8 + 1] << 8 : 0);
        code = code >> first % 8 & ((1 << bits) - 1);
        row[k] = type == INT8 ? Number{(double)(int8_t)code, 0} : decode(layout, code);
        if (op.scaleBlock == 0) continue;
        int block = k / op.scaleBlock;
        const Operands& scaler = lanes[chip.wave == 64 ? i + 16 * block : i];
        uint8_t scale = (ofA ? scaler.scalesA : scaler.scalesB) >> (chip.wave == 64 ? 0 : 8 * block);
        bool e8m0 = (ofA ? op.scaleTypeA : op.scaleTypeB) == 0;
        Number factor = !e8m0 ? decode(layoutOf(FP8, false), scale) : Number{scale == 255 ? NAN : power(scale - 127), scale - 127};
        row[k] = {row[k].value * factor.value, row[k].exponent + factor.exponent};
    }
    // Both halves of a gfx1100 wave must hold the whole row.
    if (groups == 1 && memcmp(ofA ? lanes[i].a : lanes[i].b, ofA ? lanes[i + 16].a : lanes[i + 16].b, 32)) row[0].value = NAN;
}

inline void* outputOf(const Chip& chip, const Operands* lanes, int i, int j) {
    if (chip.is("gfx1100")) return (int*)lanes[j + 16 * (i % 2)].c + i / 2;
    int held = chip.wave == 64 ? 4 : 8;
    return (int*)lanes[j + 16 * (i / held)].c + i % held;
}

// Takes the place of every chip's models, if it is not empty.
inline std::string imposedModel;

inline const Model& modelOf(const Chip& chip, Instruction op) {
    static std::map<std::pair<std::string, int>, Model> known;
    bool precise = op.typeA >= F16 || (op.typeA == FP4 && op.typeB == FP4);
    std::string text = !imposedModel.empty() ? imposedModel : precise ? chip.halves : chip.narrow;
    return known.try_emplace({text, op.k}, text, op.k).first->second;
}

inline void multiplyWave(const Chip& chip, Instruction op, const Operands* lanes) {
    static Number a[16][128], b[16][128];
    for (int i = 0; i < 16; i++) {
        gather(chip, op, lanes, true, i, a[i]);
        gather(chip, op, lanes, false, i, b[i]);
    }
    const Model* model = op.typeA == INT8 ? nullptr : &modelOf(chip, op);
    for (int i = 0; i < 16; i++) {
        for (int j = 0; j < 16; j++) {
            void* c = outputOf(chip, lanes, i, j);
            if (model) *(float*)c = model->dot(a[i], b[j], *(float*)c);
            for (int k = 0; !model && k < op.k; k++) *(uint32_t*)c += (int32_t)(a[i][k].value * b[j][k].value);
        }
    }
}
}  // namespace standin
