// Hopper's warp-group instruction, the only one that reaches its FP8 datapath. One warp has the copy engine bring
// tiles into shared memory; two groups of four warps each multiply 64 rows.
// WGMMA is the instruction's K and types, and WGMMA_FLAGS its last operands. ELEMENT_BYTES, INTEGERS and CUTS describe
// the request, and STEPS instructions, 1 or 4, can be issued without crossing the end of an interval.
#include "schedule.h"

#if __CUDA_ARCH__ != 900
#error "wgmma exists on sm_90a alone"
#endif

constexpr int SIDE = 128;  // the rows, and the bytes in a row, that one copy brings
constexpr int BOX_BYTES = SIDE * SIDE;
constexpr int STEP_BYTES = 32;
constexpr int HALVES = CUTS == ONE_INTERVAL ? 2 : 1;  // promotion and block scales leave no registers for a wide tile
constexpr int STAGES = 4;
constexpr int STAGE_BYTES = (1 + HALVES) * BOX_BYTES;
constexpr int CONSUMERS = 256;
constexpr int OWN = 64 * HALVES;
constexpr int TILES_IN_BAND = 16;  // tiles that run together go down a band, to share operands in the cache

struct alignas(64) TensorMap {
    u64 opaque[16];
};

struct Tiled {
    TensorMap a;
    TensorMap b;
    Product product;
};

FN u32 sharedAddress(const void* pointer) { return (u32)__cvta_generic_to_shared(pointer); }

FN void awaitPhase(u32 barrier, u32 parity) {
    asm volatile(
        "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra again; }"
        :: "r"(barrier), "r"(parity) : "memory");
}

FN void copyBox(u32 target, const TensorMap& map, int byte, int row, u32 barrier) {
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
        :: "r"(target), "l"(&map), "r"(byte), "r"(row), "r"(barrier) : "memory");
}

// Rows of 128 swizzled bytes, with 1024 bytes from one eight rows to the next.
FN u64 describe(u32 address) { return (address & 0x3FFFF) >> 4 | 1ull << 16 | 64ull << 32 | 1ull << 62; }

#if INTEGERS
typedef int Sum;
#define HELD(value) "+r"(value)
#else
typedef float Sum;
#define HELD(value) "+f"(value)
#endif
#define FOUR(i) HELD(d[i]), HELD(d[i + 1]), HELD(d[i + 2]), HELD(d[i + 3])
#define SIXTEEN(i) FOUR(i), FOUR(i + 4), FOUR(i + 8), FOUR(i + 12)

FN void multiplyStep(Sum* d, u64 a, u64 b) {
    asm volatile(
        "{ .reg .pred adds; setp.eq.u32 adds, 0, 0; wgmma.mma_async.sync.aligned.m64n128" WGMMA " {"
        "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
        "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
        "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
        "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
        "}, %64, %65, adds" WGMMA_FLAGS "; }"
        : SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48) : "l"(a), "l"(b) : "memory");
}

// Keeps the compiler from touching the sums while the unit owns them.
FN void pin(Sum (&sums)[OWN]) {
    UNROLL for (int i = 0; i < OWN; i++) asm volatile("" : HELD(sums[i]) :: "memory");
}

// A ring of stages, each with a barrier for being full and one for being free again.
struct Ring {
    u32 stages;
    u32 barriers;
};

FN u32 stageOf(Ring ring, int tile) { return ring.stages + tile % STAGES * STAGE_BYTES; }
FN u32 fullBarrier(Ring ring, int tile) { return ring.barriers + tile % STAGES * 8; }
FN u32 freeBarrier(Ring ring, int tile) { return fullBarrier(ring, tile) + STAGES * 8; }

FN void produce(const Tiled& a, Ring ring, Place corner) {
    int tiles = ceilDiv(a.product.intervals[a.product.intervalCount - 1].to * ELEMENT_BYTES, SIDE);
    for (int tile = 0; tile < tiles; tile++) {
        if (tile >= STAGES) awaitPhase(freeBarrier(ring, tile), (tile / STAGES - 1) & 1);
        u32 full = fullBarrier(ring, tile);
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" :: "r"(full), "r"(STAGE_BYTES) : "memory");
        copyBox(stageOf(ring, tile), a.a, tile * SIDE, corner.row, full);
        UNROLL for (int half = 0; half < HALVES; half++) {
            copyBox(stageOf(ring, tile) + (1 + half) * BOX_BYTES, a.b, tile * SIDE, corner.column + half * SIDE, full);
        }
    }
}

// Past K the copy engine supplies zeros, and a step of zeros leaves a sum as it is.
FN void consume(Ring ring, int from, int to, Sum (&sums)[OWN]) {
    NO_UNROLL for (int byte = from * ELEMENT_BYTES; byte < to * ELEMENT_BYTES; byte += STEPS * STEP_BYTES) {
        int tile = (u32)byte / SIDE;
        awaitPhase(fullBarrier(ring, tile), tile / STAGES & 1);
        u32 at = stageOf(ring, tile) + (u32)byte % SIDE;
        u64 a = describe(at + threadId() / 128 * 64 * SIDE), b = describe(at + BOX_BYTES);
        pin(sums);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        UNROLL for (int step = 0; step < STEPS; step++) {
            UNROLL for (int half = 0; half < HALVES; half++) {
                multiplyStep(sums + 64 * half, a + step * STEP_BYTES / 16, b + (half * BOX_BYTES + step * STEP_BYTES) / 16);
            }
        }
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
        pin(sums);
        if ((byte + STEPS * STEP_BYTES) % SIDE == 0 && threadId() % WAVE == 0) {
            asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" :: "r"(freeBarrier(ring, tile)) : "memory");
        }
    }
}

FN Place cornerOfGroup(const Product& p) {
    u32 down = ceilDiv(p.m, SIDE), perBand = TILES_IN_BAND * ceilDiv(p.n, HALVES * SIDE);
    u32 top = (u32)groupId() / perBand * TILES_IN_BAND, within = (u32)groupId() % perBand;
    u32 height = lesser<u32>(TILES_IN_BAND, down - top);
    return {(i64)(top + within % height) * SIDE, (i64)(within / height) * HALVES * SIDE};
}

extern "C" __global__ __launch_bounds__(CONSUMERS + 128, 1) void gemm_wgmma(const __grid_constant__ Tiled a) {
    extern __shared__ u8 memory[];
    __shared__ u64 barriers[2 * STAGES];
    Ring ring = {(sharedAddress(memory) + 1023) & ~1023u, sharedAddress(barriers)};
    if (threadId() == 0) {
        for (int stage = 0; stage < STAGES; stage++) {
            asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; mbarrier.init.shared::cta.b64 [%1], %2;"
                         :: "r"(fullBarrier(ring, stage)), "r"(freeBarrier(ring, stage)), "r"(CONSUMERS / WAVE) : "memory");
        }
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    }
    syncGroup();
    Place corner = cornerOfGroup(a.product);
    if (threadId() >= CONSUMERS) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
        if (threadId() == CONSUMERS) produce(a, ring, corner);
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
        int lane = threadId() % WAVE;
        Place first = {corner.row + threadId() / WAVE * 16 + lane / 4, corner.column + lane % 4 * 2};
        auto placeOf = [&](int i) { return Place{first.row + i / 2 % 2 * 8, first.column + (i / 4 * 8 + i % 2)}; };
        auto sum = [&](int from, int to, Sum (&sums)[OWN]) { consume(ring, from, to, sums); };
#if INTEGERS
        runIntegerSchedule<OWN, CUTS>(a.product, placeOf, sum);
#else
        runSchedule<OWN, CUTS>(a.product, placeOf, sum);
#endif
    }
}
