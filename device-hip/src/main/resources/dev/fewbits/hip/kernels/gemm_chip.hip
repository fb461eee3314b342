// Any matrix model on any GPU: the twin of ChipSteps. Every intermediate value is exact in a double.
#include "panels.h"

enum Sum { DIRECT, GROUPED, MERGED, BLOCKS, PAIRWISE };
enum Cut { ZERO_CUT, DOWN_CUT, COMPLEMENT_CUT };

struct Model {
    const int* positions;
    int span;
    int products;
    int group;
    int sum;
    int bits;
    int groupBits;
    int accumulatorBits;
    int cut;
    int join;
    int drop;     // negative for none
    int sumBits;  // likewise
    int roundsTowardZero;
    int resultBits;
    int flushes;
    int lowestExponent;
    int productsOverflow;
    u32 nan;
    u32 operandNan;  // 0 unless NaNs are told apart
};

struct Modelled {
    Panels panels;
    Model model;
};

constexpr int NONE = -900;
constexpr int DEEPEST_PAIRS = 8;

FN double valueOf(u32 upperHalf) { return asDouble((u64)upperHalf << 32); }

FN double productOf(const Model& m, u32 a, u32 b) {
    double product = valueOf(a) * valueOf(b);
    return m.productsOverflow && exponentOf(product) >= 128 ? product * asDouble(0x7FFull << 52) : product;
}

// NaN and infinity get an exponent that leaves them as they are and keeps every scaling finite.
FN int stepExponent(double value) { return clamped(exponentOf(value), -126, 600); }

FN double cutAt(double value, int place, int cut) {
    double units = value * doublePower(-place);
    return (cut == DOWN_CUT ? floored(units) : truncated(units)) * doublePower(place);
}

FN float flushed(const Model& m, float value) {
    return m.flushes && magnitude(value) < 0x1p-126f ? asFloat(bitsOf(value) & SIGN) : value;
}

// Some places of the span that starts at k = `span`. From k = `end` on, the products are zeros.
struct Places {
    Place corner;
    int span;
    int end;
    int first;
    int count;
};

template <class Use>
FN void forPlaces(const Modelled& a, const u32* left, const u32* right, u32 ofZero, Places places, Use use) {
    const Product& p = a.panels.product;
    _Pragma("unroll 4") for (int place = places.first; place < places.first + places.count; place++) {
        int k = places.span + a.model.positions[place], within = lesser(k, places.end - 1);
        Words<ROWS> rows = *(const Words<ROWS>*)(left + within * p.pitchA + places.corner.row);
        u32 column = right[within * p.pitchB + places.corner.column];
        UNROLL for (int i = 0; i < TILE; i++) use(i, k == within ? rows.at[i] : ofZero, k == within ? column : ofZero);
    }
}

template <class Use>
FN void forTerms(const Modelled& a, Places places, Use use) {
    forPlaces(a, a.panels.valuesA, a.panels.valuesB, 0, places,
              [&](int i, u32 left, u32 right) { use(i, productOf(a.model, left, right)); });
}

FN void findTops(const Modelled& a, Places places, int (&tops)[TILE]) {
    UNROLL for (int& top : tops) top = NONE;
    forPlaces(a, a.panels.exponentsA, a.panels.exponentsB, NONE, places,
              [&](int i, u32 left, u32 right) { tops[i] = greater(tops[i], (int)(left + right)); });
}

FN void cutTerms(const Modelled& a, Places places, const int (&grids)[TILE], const float (&c)[TILE], double (&sums)[TILE]) {
    double perUnit[TILE];
    int opposed[TILE] = {};
    UNROLL for (int i = 0; i < TILE; i++) {
        perUnit[i] = doublePower(-grids[i]);
        sums[i] = 0;
    }
    if (a.model.cut == DOWN_CUT) {
        forTerms(a, places, [&](int i, double term) { sums[i] += floored(term * perUnit[i]); });
    } else {
        forTerms(a, places, [&](int i, double term) {
            sums[i] += truncated(term * perUnit[i]);
            opposed[i] += isNegative(term) != isNegative(c[i]);
        });
    }
    UNROLL for (int i = 0; i < TILE; i++) {
        if (a.model.cut == COMPLEMENT_CUT) sums[i] += isNegative(c[i]) ? opposed[i] : -opposed[i];
        sums[i] *= doublePower(grids[i]);
    }
}

FN void sumGroups(const Modelled& a, Places step, const int (&tops)[TILE], const int (&grids)[TILE], const float (&c)[TILE],
                  double (&sums)[TILE]) {
    const Model& m = a.model;
    NO_UNROLL for (int first = step.first; first < step.first + step.count; first += m.group) {
        Places places = {step.corner, step.span, step.end, first, m.group};
        double groups[TILE] = {};
        if (m.sum == BLOCKS) {
            forTerms(a, places, [&](int i, double term) { groups[i] += term; });
        } else {
            int own[TILE];
            findTops(a, places, own);
            UNROLL for (int& top : own) top -= m.groupBits;
            cutTerms(a, places, own, c, groups);
        }
        UNROLL for (int i = 0; i < TILE; i++) sums[i] += cutAt(groups[i], m.sum == MERGED ? tops[i] - m.bits : grids[i], m.join);
    }
    UNROLL for (int i = 0; i < TILE; i++) sums[i] = cutAt(sums[i], grids[i], m.join);
}

FN float joined(const Model& m, double products, int grid, float c) {
    bool dropped = m.drop >= 0 && grid > -126 && magnitude(c) < doublePower(grid - m.drop);
    double sum = products + (dropped ? 0 : cutAt(c, grid, m.join));
    if (m.sumBits >= 0) sum = cutAt(sum, stepExponent(sum) - m.sumBits, DOWN_CUT);
    int last = clamped(exponentOf(sum), m.flushes ? NONE : -126, 600) - m.resultBits;
    double magic = 0x1.8p52 * doublePower(last);
    double rounded = m.roundsTowardZero ? cutAt(sum, last, ZERO_CUT) : sum + magic - magic;
    return m.flushes && exponentOf(rounded) < -126 ? 0 : (float)rounded + 0.0f;
}

template <bool IN_GROUPS>
FN void stepOnGrid(const Modelled& a, Places step, const float (&before)[TILE], float (&after)[TILE]) {
    const Model& m = a.model;
    int tops[TILE], grids[TILE];
    float c[TILE];
    double sums[TILE] = {};
    findTops(a, step, tops);
    UNROLL for (int i = 0; i < TILE; i++) {
        c[i] = flushed(m, before[i]);
        grids[i] = greater(tops[i] - m.bits, (c[i] == 0 ? m.lowestExponent : stepExponent(c[i])) - m.accumulatorBits);
    }
    if (IN_GROUPS) {
        sumGroups(a, step, tops, grids, c, sums);
    } else {
        cutTerms(a, step, grids, c, sums);
    }
    UNROLL for (int i = 0; i < TILE; i++) {
        bool hasNoTerm = tops[i] == NONE && c[i] == 0 && !isNan(sums[i]);
        after[i] = hasNoTerm ? 0 : joined(m, sums[i], grids[i], c[i]);
    }
}

// The stack holds one sum for each bit that is set in the count of products so far.
FN void stepInPairs(const Modelled& a, Places step, const float (&before)[TILE], float (&after)[TILE]) {
    float stack[DEEPEST_PAIRS][TILE];
    int depth = 0;
    NO_UNROLL for (int done = 0; done < step.count; done++) {
        forTerms(a, {step.corner, step.span, step.end, step.first + done, 1},
                 [&](int i, double term) { stack[depth][i] = flushed(a.model, (float)term); });
        NO_UNROLL for (int bits = done; bits & 1; bits >>= 1) {
            depth--;
            UNROLL for (int i = 0; i < TILE; i++) stack[depth][i] = flushed(a.model, stack[depth][i] + stack[depth + 1][i]);
        }
        depth++;
    }
    UNROLL for (int i = 0; i < TILE; i++) {
        float c = step.first == 0 ? flushed(a.model, before[i]) + 0.0f : before[i];
        after[i] = flushed(a.model, c + stack[0][i]);
    }
}

// A NaN operand outranks an invalid operation, and that a NaN in c.
FN void tellNansApart(const Modelled& a, Places step, const float (&before)[TILE], float (&after)[TILE]) {
    bool hasNanOperand[TILE] = {};
    double sums[TILE] = {};
    forPlaces(a, a.panels.valuesA, a.panels.valuesB, 0, step, [&](int i, u32 left, u32 right) {
        hasNanOperand[i] |= isNan(valueOf(left)) || isNan(valueOf(right));
        sums[i] += productOf(a.model, left, right);
    });
    UNROLL for (int i = 0; i < TILE; i++) {
        u32 otherwise = isNan(before[i]) && !isNan(sums[i]) ? bitsOf(before[i]) | QUIET_NAN : a.model.nan;
        if (isNan(after[i])) after[i] = asFloat(hasNanOperand[i] ? a.model.operandNan : otherwise);
    }
}

template <int SUM>
FN void multiply(const Modelled& a) {
    const Model& m = a.model;
    forTiles(a.panels.product, [&](Place corner, int from, int to, float (&c)[TILE]) {
        NO_UNROLL for (int span = from; span < to; span += m.span) {
            NO_UNROLL for (int first = 0; first < m.span; first += m.products) {
                Places step = {corner, span, to, first, m.products};
                float after[TILE];
                if (SUM == PAIRWISE) {
                    stepInPairs(a, step, c, after);
                } else {
                    stepOnGrid<SUM != DIRECT>(a, step, c, after);
                }
                bool hasNan = false;
                UNROLL for (float sum : after) hasNan |= isNan(sum);
                if (hasNan && m.operandNan) tellNansApart(a, step, c, after);
                UNROLL for (int i = 0; i < TILE; i++) c[i] = after[i];
            }
        }
    });
}

KERNEL(256) gemm_direct(Modelled a) { multiply<DIRECT>(a); }
KERNEL(256) gemm_grouped(Modelled a) { multiply<GROUPED>(a); }
KERNEL(256) gemm_pairwise(Modelled a) { multiply<PAIRWISE>(a); }
