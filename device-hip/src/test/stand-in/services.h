// What the stand-in's runtime does for a kernel that was compiled for the host.
#pragma once

namespace standin {

// The first five are the instructions' own selectors.
enum Type { FP8, BF8, FP6, BF6, FP4, INT8, F16, BF16 };

struct Instruction {
    int k;
    int typeA, typeB;
    int runOf8Bits;  // the elements in a lane's run, for operands of 8 bits or more
    int scaleBlock;  // 0 if it takes no scales
    int scaleTypeA, scaleTypeB;
};

// One lane's registers.
struct Operands {
    const void* a;
    const void* b;
    void* c;
    unsigned long long scalesA, scalesB;
};

struct Services {
    unsigned thread, group, groupSize, gridSize;
    void (*barrier)();
    int (*permute)(int byteAddress, int value);
    void (*multiply)(Instruction, Operands);
    int (*convert)(int type, float low, float high, int old, bool upper);
};

}  // namespace standin
