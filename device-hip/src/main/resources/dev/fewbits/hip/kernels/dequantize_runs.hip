// Dequantization to f32, bf16 or f16 at memory speed.
#include "fixed_rule.h"

KERNEL(256) decode_runs(Scaling a) {
    fixRule(a);
    FOR_EACH(number, runCount(a.values)) {
        Run<CODE_BITS> run = loadRun<CODE_BITS>(a.codes, number);
        BlockScale block = storedScaleOfRun(a, a.scales.tensorScale, number);
        bool ordinary = true;
        Run<VALUE_BITS> values = packRun<VALUE_BITS>([&](int i) {
            Format f = a.rule.element;
            u32 code = codeIn(run, i);
            float value = plainValue(a.rule, isInteger(f) ? decodeFloat(f, code) : decodeFinite(f, code), block);
            ordinary &= isFiniteCode(f, code) && magnitude(value) <= largestOf(VALUES);
            return encodeInRange(VALUES, value);
        });
        if (ordinary) {
            storeRun(a.values, number, values);
        } else {
            forBothOctets(number, [&](Octet octet) { decodeOctet(a, octet, [&](i64) { return block; }); });
        }
    }
}
