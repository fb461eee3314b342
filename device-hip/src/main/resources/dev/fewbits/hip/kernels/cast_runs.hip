// A nearest-even cast at memory speed, compiled for the formats SOURCE and TARGET.
#include "runs.h"

KERNEL(256) cast_runs(Casting a) {
    constexpr Format FROM = SOURCE, TO = TARGET;
    a.source.format = FROM;
    a.target.format = TO;
    a.rounding = NEAREST_EVEN;
    u32 largestOrdinary = a.overflow == NON_FINITE ? bitsOf(largestOf(TO)) : INFINITE - 1;
    FOR_EACH(number, runCount(a.source)) {
        Run<FROM.bits> run = loadRun<FROM.bits>(a.source, number);
        if (bitsOf(decodeFloat(FROM, largestCodeIn(run))) <= largestOrdinary) {
            auto valueOf = [&](int i) { return decodeFinite(FROM, codeIn(run, i)); };
            storeRun(a.target, number, roundRun<TO.bits>(TO, largestOf(TO), valueOf));
        } else {
            forBothOctets(number, [&](Octet octet) { castOctet(a, octet); });
        }
    }
}
