// Runs a group's threads as fibers on x86-64. Each wave runs as far as it can before the next gets a turn, so that a
// missing barrier shows.
#pragma once
#include <cstdint>
#include <cstring>
#include <vector>

#include "silicon.h"

extern "C" void standin_switch(void** saved, void* next);
asm(R"(.text
standin_switch:
    push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx
    ret)");

namespace standin {

// A struct of any size is passed on the stack, so one type serves for every kernel's parameter.
struct Arguments {
    alignas(16) char bytes[1024];
};

typedef void (*Kernel)(Arguments);

class Group {
    enum State { READY, AT_BARRIER, IN_WAVE_CALL, DONE };
    static constexpr int MOST_THREADS = 256, STACK_BYTES = 64 << 10;

    static inline Group* running;
    static inline std::vector<char> stacks = std::vector<char>(MOST_THREADS * STACK_BYTES);

    const Chip& chip;
    Kernel kernel;
    const Arguments& arguments;
    void* scheduler;
    void* fibers[MOST_THREADS];
    State states[MOST_THREADS];
    int offered[MOST_THREADS];
    Operands operands[MOST_THREADS];

    static void pause(State state) {
        running->states[services.thread] = state;
        standin_switch(&running->fibers[services.thread], running->scheduler);
    }

    static void enter() {
        running->kernel(running->arguments);
        pause(DONE);
    }

    static int firstOfWave() { return services.thread - services.thread % running->chip.wave; }

    static int permute(int byteAddress, int value) {
        running->offered[services.thread] = value;
        pause(IN_WAVE_CALL);
        int taken = running->offered[firstOfWave() + byteAddress / 4 % running->chip.wave];
        pause(IN_WAVE_CALL);
        return taken;
    }

    // The first lane is also the first to go on, so it does the work for all.
    static void multiply(Instruction op, Operands own) {
        if (faulty) std::swap(own.a, own.b);
        running->operands[services.thread] = own;
        pause(IN_WAVE_CALL);
        if ((int)services.thread == firstOfWave()) multiplyWave(running->chip, op, running->operands + services.thread);
    }

    static int convertPair(int type, float low, float high, int old, bool upper) {
        Layout layout = layoutOf(type, running->chip.is("gfx942") != faulty);
        unsigned pair = convert(layout, low) | convert(layout, high) << 8;
        return upper ? (old & 0xFFFF) | pair << 16 : (old & 0xFFFF0000) | pair;
    }

    // Returns whether its lanes stayed together wherever they must.
    bool runWave(int first) {
        for (;;) {
            int calling = 0;
            for (int lane = first; lane < first + chip.wave; lane++) {
                if (states[lane] == DONE) continue;
                services.thread = lane;
                standin_switch(&scheduler, fibers[lane]);
                calling += states[lane] == IN_WAVE_CALL;
            }
            if (calling != chip.wave) return calling == 0;
        }
    }

   public:
    // Makes the instructions wrong: A and B change places, and conversions use the other FP8 flavour.
    static inline bool faulty;
    static inline Services services = {0, 0, 0, 0, [] { pause(AT_BARRIER); }, permute, multiply, convertPair};

    Group(const Chip& chip, Kernel kernel, const Arguments& arguments) : chip(chip), kernel(kernel), arguments(arguments) {}

    bool run() {
        int threads = services.groupSize;
        if (threads > MOST_THREADS || threads % chip.wave != 0) return false;
        running = this;
        for (int thread = 0; thread < threads; thread++) {
            void** top = (void**)&stacks[(size_t)(thread + 1) * STACK_BYTES - 64 * (thread % 64)];
            top[-2] = (void*)enter;
            fibers[thread] = top - 8;
            states[thread] = READY;
        }
        for (;;) {
            for (int first = 0; first < threads; first += chip.wave) {
                if (!runWave(first)) return false;
            }
            int waiting = std::count(states, states + threads, AT_BARRIER);
            if (waiting != threads) return waiting == 0;
        }
    }
};

}  // namespace standin
