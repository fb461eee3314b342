// Error sums in every format and scheme, which arrive as arguments.
#include "tally.h"

constexpr int THREADS = 256;

// What the reference is held against.
enum Subject { PLAIN_TENSOR, QUANTIZED_TENSOR, ROUND_TRIP };

struct Comparing {
    Scaling scaling;  // the values are the reference
    Tally* tallies;   // one for each group
    i64 subject;
};

FN void tallyOctet(Tally& tally, const Scaling& a, i64 subject, float tensorScale, Octet octet) {
    ScaleCursor cursor = subject == PLAIN_TENSOR ? ScaleCursor{} : cursorAt(a.scales, tensorScale, octet.row);
    for (i64 column = octet.from; column < octet.to; column++) {
        if (subject == ROUND_TRIP) {
            addRoundTrip(tally, a, octet.row, column, advance(cursor, a.rule, a.scales, column));
            continue;
        }
        double test = subject == PLAIN_TENSOR
                          ? valueAt(a.codes, octet.row, column)
                          : decodeElement(a.rule, codeAt(a.codes, octet.row, column), advance(cursor, a.rule, a.scales, column));
        add(tally, valueAt(a.values, octet.row, column), test, octet.row * a.values.columns + column);
    }
}

KERNEL(THREADS) sum_errors(Comparing comparing) {
    const Scaling& a = comparing.scaling;
    float tensorScale = tensorScaleOf(a.rule, a.scales, a.status);
    Tally own = {0, 0, 0, 0, -1, 0, 0, 0, 0};
    FOR_EACH(number, octetCount(a.values)) tallyOctet(own, a, comparing.subject, tensorScale, octetAt(a.values, number));
    const Tally& total = totalOfGroup<THREADS>(own);
    if (threadId() == 0) comparing.tallies[groupId()] = total;
}
