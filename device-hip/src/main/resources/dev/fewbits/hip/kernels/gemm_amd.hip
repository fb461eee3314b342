// GEMM on AMD's matrix instructions. A wave multiplies two by two fragments, which it loads straight from memory.
// Where WEIGHT_RULE is defined, B holds 4-bit or 8-bit integers that become 16-bit floats on the way, as in W4A16.
#include "amd_units.h"
#include "element.h"
#include "schedule.h"

constexpr int OWN = 4 * OUTPUTS;

// Rows start on a word and are filled up with zeros to a whole fragment.
struct Matrix {
    const u8* data;
    i64 pitch;
    i64 rows;
    Scales scales;
};

struct Fragments {
    Product product;
    Matrix a;
    Matrix b;
    i64 k;
};

FN int lane() { return threadId() % WAVE; }

// Where the given run of this lane's piece starts, counted from the start of the fragment.
FN int startOfRun(Type type, int run) { return (run * SHARERS + lane() / 16 % SHARERS) * runOf(type); }

FN u64 loadScales(const Matrix& m, i64 row, int k) {
    u64 scales = 0;
#ifdef SCALE_BLOCK
    const u8* ofRow = m.scales.multipliers + firstBlockOf(m.scales.grid, row);
    // On gfx950 a lane brings the scale of one block, whichever data it holds; on gfx1250 those of the whole row.
    int first = k / SCALE_BLOCK + (UNIT == MFMA_SCALED ? lane() / 16 : 0);
    UNROLL for (int i = 0; i < (UNIT == MFMA_SCALED ? 1 : FRAGMENT_K / SCALE_BLOCK); i++) {
        scales |= (u64)ofRow[lesser<i64>(first + i, m.scales.grid.gridColumns - 1)] << 8 * i;
    }
#endif
    return scales;
}

template <Type TYPE>
FN Piece loadPiece(const Matrix& m, i64 row, int k) {
    constexpr int WORDS_IN_RUN = runOf(TYPE) * widthOf(TYPE) / 32;
    Piece piece = {{}, loadScales(m, row, k)};
    UNROLL for (int run = 0; run < FRAGMENT_K / SHARERS / runOf(TYPE); run++) {
        const int* words = (const int*)(m.data + row * m.pitch + (k + startOfRun(TYPE, run)) * widthOf(TYPE) / 8);
        UNROLL for (int i = 0; i < WORDS_IN_RUN; i++) piece.words[run * WORDS_IN_RUN + i] = words[i];
    }
    return piece;
}

FN Piece loadPieceOfB(const Fragments& a, i64 row, int k) {
#ifdef WEIGHT_RULE
    constexpr Rule rule = WEIGHT_RULE;
    constexpr int HALF = TYPE_B == f16 ? OUT_F16 : OUT_BF16;
    Tensor codes = {(u8*)a.b.data + row * a.b.pitch, 1, 0, rule.element};
    i64 block = firstBlockOf(a.b.scales.grid, row) + k / a.b.scales.grid.blockColumns;
    BlockScale scale = expand(rule, loadScale(rule, a.b.scales, block), a.b.scales.tensorScale, false);
    if (a.product.scalesSums) scale.scale = 1;
    Piece piece = {};
    UNROLL for (int i = 0; i < 2 * WORDS; i++) {
        int column = k + startOfRun(TYPE_B, i / runOf(TYPE_B)) + i % runOf(TYPE_B);
        float value = decodeElement(rule, codeAt(codes, 0, column), scale);
        float largest = largestOf(halfFormat(HALF));
        u32 code = halfCode(HALF, isFinite(value) ? clamped(value, -largest, largest) : value);
        piece.words[i / 2] |= (column < a.k ? code : 0) << i % 2 * 16;
    }
    return piece;
#else
    return loadPiece<TYPE_B>(a.b, row, k);
#endif
}

// Lanes past the last row read that row again; their results are never stored.
FN void multiplyTile(const Fragments& a, Place corner, int from, int to, Sum (&own)[OWN]) {
    Sums sums[4];
    UNROLL for (int i = 0; i < OWN; i++) sums[i / OUTPUTS][i % OUTPUTS] = own[i];
    for (int k = from; k < to; k += FRAGMENT_K) {
        Piece left[2], right[2];
        UNROLL for (int i = 0; i < 2; i++) {
            left[i] = loadPiece<TYPE_A>(a.a, lesser(corner.row + 16 * i + lane() % 16, a.a.rows - 1), k);
            right[i] = loadPieceOfB(a, lesser(corner.column + 16 * i + lane() % 16, a.b.rows - 1), k);
        }
        UNROLL for (int i = 0; i < 4; i++) sums[i] = multiplyPieces(left[i / 2], right[i % 2], sums[i]);
    }
    UNROLL for (int i = 0; i < OWN; i++) own[i] = sums[i / OUTPUTS][i % OUTPUTS];
}

// Four waves make a tile of 64 by 64.
KERNEL(4 * WAVE) gemm_fragments(Fragments a) {
    const Product& p = a.product;
    i64 across = ceilDiv(p.n, 64);
    int wave = threadId() / WAVE;
    for (i64 tile = groupId(); tile < ceilDiv(p.m, 64) * across; tile += groupCount()) {
        Place corner = {tile / across * 64 + wave / 2 * 32, tile % across * 64 + wave % 2 * 32};
        if (!inside(p, corner)) continue;
        auto placeOf = [&](int i) {
            int fragment = i / OUTPUTS;
            return Place{corner.row + fragment / 2 * 16 + rowOfOutput(lane(), i % OUTPUTS),
                         corner.column + fragment % 2 * 16 + lane() % 16};
        };
        auto sum = [&](int from, int to, Sum (&own)[OWN]) { multiplyTile(a, corner, from, to, own); };
#ifdef INTEGERS
        runIntegerSchedule<OWN, CUTS>(p, placeOf, sum);
#else
        runSchedule<OWN, CUTS>(p, placeOf, sum);
#endif
    }
}
