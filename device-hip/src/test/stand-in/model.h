// How the stand-in's matrix units add: a definition such as `fewbits probe` prints, worked in whole units of a grid.
#pragma once
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace standin {
struct Number {
    double value;
    int exponent;
};

inline double power(int exponent) { return std::bit_cast<double>((uint64_t)(exponent + 1023) << 52); }

class Model {
    static constexpr int NO_EXPONENT = -800;
    int step, group, bits, groupBits, cBits, drop, sumBits, result, lowest;
    bool direct, merged, pairwise, cutsDown, complements, joinsDown, towardZero, flushes, flushesAll, overflows;
    std::vector<unsigned> nans;
    std::vector<int> ks;  // in the order of summation

    static std::vector<std::string> split(const std::string& text, char mark) {
        std::vector<std::string> parts;
        std::istringstream stream(text);
        for (std::string part; std::getline(stream, part, mark);) parts.push_back(part);
        return parts;
    }

    static int exponentOf(double value) { return std::max((int)(std::bit_cast<uint64_t>(value) >> 52 & 0x7FF) - 1023, -126); }

    static int64_t units(double value, int place, bool down) {
        double exact = value * power(-place);
        return (int64_t)exact - (down && exact < (int64_t)exact);
    }

    static int topOf(const Number* terms, int count) {
        int top = NO_EXPONENT;
        for (int i = 0; i < count; i++) top = terms[i].value == 0 ? top : std::max(top, terms[i].exponent);
        return top;
    }

    float flush(float value) const { return flushes && std::fabs(value) < 0x1p-126f ? std::copysign(0.0f, value) : value; }

    double input(Number x) const {
        bool gone = flushes && std::fabs(x.value) < power(flushesAll ? x.exponent : -126);
        return !gone ? x.value : pairwise ? 0 : std::copysign(0, x.value);
    }

    float addPairs(const Number* terms, float c) const {
        float sums[128];
        for (int i = 0; i < step; i++) sums[i] = flush(terms[i].value);
        for (int left = step / 2; left > 0; left /= 2) {
            for (int i = 0; i < left; i++) sums[i] = flush(sums[2 * i] + sums[2 * i + 1]);
        }
        return flush(c + sums[0]);
    }

    float addOnGrid(const Number* terms, float c) const {
        int top = topOf(terms, step), grid = std::max(top - bits, (c == 0 ? lowest : exponentOf(c)) - cBits);
        if (top == NO_EXPONENT && c == 0) return 0;
        int meeting = merged ? top - bits : grid;
        int64_t total = 0;
        for (const Number* first = terms; first < terms + step; first += group) {
            int own = direct ? grid : topOf(first, group) - groupBits;
            int64_t sum = 0;
            for (const Number* term = first; term < first + group; term++) {
                sum += units(term->value, own, cutsDown);
                if (complements && std::signbit(term->value) != std::signbit(c)) sum += std::signbit(c) ? 1 : -1;
            }
            total += units(sum * power(own), meeting, joinsDown);
        }
        total = units(total * power(meeting), grid, joinsDown);
        if (drop < 0 || grid <= -126 || std::fabs(c) >= power(grid - drop)) total += units(c, grid, joinsDown);
        double sum = total * power(grid);
        if (sumBits > 0) sum = units(sum, exponentOf(sum) - sumBits, true) * power(exponentOf(sum) - sumBits);
        int last = (flushes && sum != 0 ? std::ilogb(sum) : exponentOf(sum)) - result;
        sum = (towardZero ? units(sum, last, false) : std::llrint(sum * power(-last))) * power(last);
        return flushes && std::fabs(sum) < 0x1p-126 ? 0 : (float)sum + 0.0f;
    }

   public:
    Model(const std::string& text, int k) {
        std::map<std::string, std::string> options;
        for (auto& option : split(text, '/')) options[split(option, '=').front()] = split(option, '=').back();
        auto number = [&](const char* key, int usual) { return options[key] == "K" ? k : options[key].empty() ? usual : std::stoi(options[key]); };
        step = number("step", 0), group = number("group", step), bits = number("bits", 0), groupBits = number("group-bits", bits);
        cBits = number("c-bits", bits), drop = number("drop", -1), sumBits = number("sum-bits", 0);
        result = number("result", 23), lowest = number("lowest", -126);
        merged = options["sum"] == "merged", pairwise = options["sum"] == "pairwise", direct = options["sum"].empty();
        cutsDown = options["cut"] == "down", complements = options["cut"] == "complement", joinsDown = options["join"] == "down";
        towardZero = options["round"] == "zero", flushes = !options["flush"].empty(), flushesAll = options["flush"] == "all";
        overflows = options["overflow"] == "product";
        for (auto& hex : split(options["nan"].empty() ? "7fffffff" : options["nan"], '.')) nans.push_back(std::stoul(hex, nullptr, 16));
        std::vector<std::string> strides = split(options["k-order"], '.');
        ks = {0};
        for (size_t bit = 0; (int)ks.size() < k; bit++) {
            int stride = bit < strides.size() ? std::stoi(strides[bit]) : 1 << bit;
            for (int i = 0; i < 1 << bit; i++) ks.push_back(ks[i] + stride);
        }
    }

    float dot(const Number* a, const Number* b, float c) const {
        if (pairwise && !std::isnan(c)) c = flush(c) + 0.0f;
        for (size_t first = 0; first < ks.size(); first += step) {
            Number terms[128];
            double special = 0;
            bool nanOperand = false;
            for (int i = 0; i < step; i++) {
                int k = ks[first + i];
                terms[i] = {input(a[k]) * input(b[k]), a[k].exponent + b[k].exponent};
                if (overflows && std::fabs(terms[i].value) >= 0x1p128) terms[i].value *= INFINITY;
                if (!std::isfinite(terms[i].value)) special += terms[i].value;
                nanOperand |= std::isnan(a[k].value) || std::isnan(b[k].value);
            }
            float next = pairwise ? addPairs(terms, c) : special == 0 && std::isfinite(c) ? addOnGrid(terms, flush(c)) : special + c;
            bool passesOn = nans.size() == 2 && std::isnan(c) && !std::isnan(special);
            unsigned nan = nanOperand ? nans.back() : passesOn ? std::bit_cast<unsigned>(c) | 0x400000 : nans.front();
            c = std::isnan(next) ? std::bit_cast<float>(nan) : next;
        }
        return c;
    }
};
}  // namespace standin
