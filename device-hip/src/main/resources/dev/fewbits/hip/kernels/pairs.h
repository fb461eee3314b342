// How gemm_pairs.hip gets its exponents: those of an even and an odd k share a word, as unsigned halves, so that one
// addition and one maximum serve both chains of a step.
#pragma once

constexpr int PAIRED_STEP = 16;
constexpr int EXPONENT_OFFSET = 1024;  // a zero has 0 instead, which leaves its products below all others
constexpr int MARK_OF_NAN = 8192;
