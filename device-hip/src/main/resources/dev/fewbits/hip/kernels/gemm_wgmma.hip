// Hopper's warp-group instruction, the only one that reaches its FP8 datapath. One warp has the copy engine bring
// tiles into shared memory; two groups of four warps each multiply 64 rows.
// WGMMA is the instruction's K and types, and WGMMA_FLAGS its last operands. ELEMENT_BYTES, INTEGERS and CUTS describe
// the request, as do BLOCK_SCALES and ORDER; and STEPS instructions, 1 or 4, can be issued without crossing the end of an interval.
#include "schedule.h"

#if __CUDA_ARCH__ != 900
#error "wgmma exists on sm_90a alone"
#endif

constexpr int SIDE = 128;  // the rows, and the bytes in a row, that one copy brings
constexpr int BOX_BYTES = SIDE * SIDE;
constexpr int STEP_BYTES = 32;
constexpr int HALVES = CUTS == ONE_INTERVAL ? 2 : 1;  // promotion and block scales leave no registers for a wide tile
constexpr int STAGES = HALVES == 2 ? 4 : 6;
constexpr int CLUSTER = 2;  // groups that lie above each other, and get one copy of their rows of B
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

FN void copyBoxToCluster(u32 target, const TensorMap& map, int byte, int row, u32 barrier) {
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
        " [%0], [%1, {%2, %3}], [%4], %5;"
        :: "r"(target), "l"(&map), "r"(byte), "r"(row), "r"(barrier), "h"((u16)((1 << CLUSTER) - 1)) : "memory");
}

FN void syncCluster() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }

// Rows of 128 swizzled bytes, with 1024 bytes from one eight rows to the next. It takes an address in units of 16 bytes.
FN u64 describe(u32 sixteenths) { return sixteenths | 64ull << 32 | 1ull << 62; }

// Tells the compiler that the whole warp has one value, which it may keep where the instruction's descriptors go.
FN u32 uniform(u32 value) { return __shfl_sync(0xFFFFFFFF, value, 0); }

#if INTEGERS
typedef int Sum;
#define HELD(value) "+r"(value)
#else
typedef float Sum;
#define HELD(value) "+f"(value)
#endif
#define FOUR(i) HELD(d[i]), HELD(d[i + 1]), HELD(d[i + 2]), HELD(d[i + 3])
#define SIXTEEN(i) FOUR(i), FOUR(i + 4), FOUR(i + 8), FOUR(i + 12)

#define SIXTY_FOUR(i) SIXTEEN(i), SIXTEEN(i + 16), SIXTEEN(i + 32), SIXTEEN(i + 48)
#define FIRST_HALF \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
    "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, " \
    "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
    "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"

// Unless it `adds`, the sums start from zero.
FN void multiplyStep(Sum (&d)[64], u64 a, u64 b, bool adds) {
    asm volatile(
        "{ .reg .pred adds; setp.ne.u32 adds, %66, 0; wgmma.mma_async.sync.aligned.m64n128" WGMMA
        " {" FIRST_HALF "}, %64, %65, adds" WGMMA_FLAGS "; }"
        : SIXTY_FOUR(0) : "l"(a), "l"(b), "r"((u32)adds) : "memory");
}

FN void multiplyStep(Sum (&d)[128], u64 a, u64 b, bool adds) {
    asm volatile(
        "{ .reg .pred adds; setp.ne.u32 adds, %130, 0; wgmma.mma_async.sync.aligned.m64n256" WGMMA " {" FIRST_HALF ", "
        "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, "
        "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, "
        "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, "
        "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
        "}, %128, %129, adds" WGMMA_FLAGS "; }"
        : SIXTY_FOUR(0), SIXTY_FOUR(64) : "l"(a), "l"(b), "r"((u32)adds) : "memory");
}

// Keeps the compiler from touching the sums while the unit owns them.
FN void pin(Sum (&sums)[OWN]) {
    UNROLL for (int i = 0; i < OWN; i++) asm volatile("" : HELD(sums[i]) :: "memory");
}

// A ring of stages, each with a barrier for being full and one for being free again, and a place in it.
struct Ring {
    u32 stages;
    u32 barriers;
    u32 stage;
    u32 lap;
};

FN u32 fullBarrier(const Ring& ring, u32 stage) { return ring.barriers + stage * 8; }
FN u32 freeBarrier(const Ring& ring, u32 stage) { return fullBarrier(ring, stage) + STAGES * 8; }

FN void advance(Ring& ring) {
    bool wraps = ring.stage == STAGES - 1;
    ring.stage = wraps ? 0 : ring.stage + 1;
    ring.lap ^= wraps;
}

FN int bytesInRow(const Product& p) { return p.intervals[p.intervalCount - 1].to * ELEMENT_BYTES; }

FN void produce(const Tiled& a, Ring& ring, Place corner) {
    for (int byte = 0, end = bytesInRow(a.product); byte < end; byte += SIDE, advance(ring)) {
        awaitPhase(freeBarrier(ring, ring.stage), ring.lap ^ 1);
        u32 full = fullBarrier(ring, ring.stage), target = ring.stages + ring.stage * STAGE_BYTES;
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" :: "r"(full), "r"(STAGE_BYTES) : "memory");
        copyBox(target, a.a, byte, corner.row, full);
        UNROLL for (int half = 0; half < HALVES; half++) {
            if ((ring.stage + half) % CLUSTER != (u32)groupId() % CLUSTER) continue;
            copyBoxToCluster(target + (1 + half) * BOX_BYTES, a.b, byte, corner.column + half * SIDE, full);
        }
    }
}

// A multiplying warp's view of the ring. The operands of the first stage are in the units of describe().
struct Consumer {
    Ring ring;
    u32 a;
    u32 b;
    u32 oldest;  // the stage to release next
    u32 end;     // of a row, in bytes
};

// Tells every producer of the cluster that this warp is done with its oldest stage.
FN void release(Consumer& c) {
    if (threadId() % WAVE < CLUSTER) {
        asm volatile("{ .reg .u32 far; mapa.shared::cluster.u32 far, %0, %1; mbarrier.arrive.shared::cluster.b64 _, [far]; }"
                     :: "r"(freeBarrier(c.ring, c.oldest)), "r"(threadId() % WAVE) : "memory");
    }
    c.oldest = c.oldest == STAGES - 1 ? 0 : c.oldest + 1;
}

// Starts a batch of steps, so many bytes into the present stage.
FN void issue(const Consumer& c, u32 offset, bool adds, Sum (&sums)[OWN]) {
    awaitPhase(fullBarrier(c.ring, c.ring.stage), c.ring.lap);
    u32 at = c.ring.stage * (STAGE_BYTES / 16) + offset / 16;
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    UNROLL for (int step = 0; step < STEPS; step++, at += STEP_BYTES / 16) {
        multiplyStep(sums, describe(c.a + at), describe(c.b + at), adds || step > 0);
    }
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int STILL_RUNNING>
FN void awaitBatches() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" :: "n"(STILL_RUNNING) : "memory");
}

// Past K the copy engine supplies zeros, and a step of zeros leaves a sum as it is. One batch is always under way.
FN void consume(Consumer& c, int from, int to, Sum (&sums)[OWN]) {
    u32 byte = from * ELEMENT_BYTES;
    bool finishesStage = false;
    pin(sums);
    NO_UNROLL do {
        issue(c, STEPS == 4 ? 0 : byte % SIDE, true, sums);
        awaitBatches<1>();
        if (finishesStage) release(c);
        byte += STEPS * STEP_BYTES;
        finishesStage = STEPS == 4 || byte % SIDE == 0 || byte >= c.end;
        if (finishesStage) advance(c.ring);
    } while (byte < to * ELEMENT_BYTES);
    awaitBatches<0>();
    pin(sums);
    if (finishesStage) release(c);
}

// Where a thread's elements lie: in pairs, on two rows that are eight apart.
struct Layout {
    Place first;
    __device__ Place operator()(int i) const { return {first.row + i / 2 % 2 * 8, first.column + (i / 4 * 8 + i % 2)}; }
};

template <int OUTPUT>
FN void storePairs(const Product& p, Layout placeOf, const float (&sums)[OWN]) {
    constexpr int BYTES = OUTPUT == OUT_F32 ? 4 : 2;
    u8* corner = p.result + (placeOf.first.row * p.n + placeOf.first.column) * BYTES;
    const float* bias = (const float*)p.bias + placeOf.first.column;
    u32 nan = OUTPUT == OUT_F32 ? p.nanBits : halfCode(OUTPUT, asFloat(p.nanBits));
    UNROLL for (int i = 0; i < OWN; i += 2) {
        u8* at = corner + i / 2 % 2 * 8 * BYTES * p.n + i / 4 * 8 * BYTES;
        float left = p.bias ? sums[i] + bias[i / 4 * 8] : sums[i], right = p.bias ? sums[i + 1] + bias[i / 4 * 8 + 1] : sums[i + 1];
        u32 pair = 0;
        if (OUTPUT == OUT_BF16) asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(right), "f"(left));
        if (OUTPUT == OUT_F16) asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(right), "f"(left));
        if (OUTPUT == OUT_F32) {
            *(u64*)at = (left != left ? nan : bitsOf(left)) | (u64)(right != right ? nan : bitsOf(right)) << 32;
        } else {
            *(u32*)at = __byte_perm(pair, nan, (left != left ? 0x54 : 0x10) | (right != right ? 0x5400 : 0x3200));
        }
    }
}

// Takes the place of the store of schedule.h. Elements at the edges go one by one.
FN void store(const Product& p, Layout placeOf, const float (&sums)[OWN]) {
    if (!inside(p, placeOf(OWN - 1)) || p.n % 2 != 0 || !p.nanBits || (u64)p.result % 8 != 0) {
        return store<OWN, Layout>(p, placeOf, sums);
    }
    switch (p.output) {
        case OUT_F32: return storePairs<OUT_F32>(p, placeOf, sums);
        case OUT_BF16: return storePairs<OUT_BF16>(p, placeOf, sums);
        default: return storePairs<OUT_F16>(p, placeOf, sums);
    }
}

#if BLOCK_SCALES
// As runUnpromotedSlice, where a segment is a stage and all of a tile's columns share their scales. One segment is scaled
// while the next is summed. The unit never gives -0.
FN void runBlockScaled(const Product& p, Consumer& c, Layout placeOf) {
    float totals[OWN], even[OWN], odd[OWN], upper, lower, column;
    startFrom(p, true, placeOf, totals);
    const float* ofA = p.scalesA + placeOf.first.row;
    const float* ofB = p.scalesB + placeOf.first.column;
    auto start = [&](float (&dots)[OWN]) {
        pin(dots);
        issue(c, 0, false, dots);
        advance(c.ring);
    };
    auto fetchScales = [&] {
        upper = ofA[0], lower = ofA[8], column = *ofB;
        ofA += p.pitchA, ofB += p.pitchB;
    };
    auto finish = [&](float (&dots)[OWN], bool isLast) {
        pin(dots);
        release(c);
        ScalePairs<OWN> scales;
        UNROLL for (int i = 0; i < OWN; i++) scales.a[i] = i / 2 % 2 ? lower : upper, scales.b[i] = column;
        if (!isLast) fetchScales();
        float scaled[OWN];
        UNROLL for (int i = 0; i < OWN; i++) scaled[i] = dots[i];
        applyScales(ORDER, scales, scaled);
        UNROLL for (int i = 0; i < OWN; i++) totals[i] += scaled[i];
        pin(totals);
    };
    fetchScales();
    int left = p.intervalCount;
    NO_UNROLL for (; left >= 4; left -= 4) {
        start(even);
        start(odd);
        awaitBatches<1>();
        finish(even, false);
        start(even);
        awaitBatches<1>();
        finish(odd, false);
        start(odd);
        awaitBatches<1>();
        finish(even, false);
        awaitBatches<0>();
        finish(odd, left == 4);
    }
    NO_UNROLL for (; left > 0; left--) {
        start(even);
        awaitBatches<0>();
        finish(even, left == 1);
    }
    store(p, placeOf, totals);
}
#endif

// A group stays for many tiles, so that its next operands arrive while it stores a result.
template <class Work>
FN void forOwnTiles(const Product& p, Work work) {
    u32 down = ceilDiv(p.m, CLUSTER * SIDE) * CLUSTER, across = ceilDiv(p.n, HALVES * SIDE), perBand = TILES_IN_BAND * across;
    NO_UNROLL for (u32 tile = groupId(); tile < down * across; tile += groupCount()) {
        u32 top = tile / perBand * TILES_IN_BAND, within = tile % perBand, height = lesser<u32>(TILES_IN_BAND, down - top);
        work(Place{(i64)(top + within % height) * SIDE, (i64)(within / height) * HALVES * SIDE});
    }
}

extern "C" __global__ __launch_bounds__(CONSUMERS + 128, 1) __cluster_dims__(CLUSTER, 1, 1)
void gemm_wgmma(const __grid_constant__ Tiled a) {
    extern __shared__ u8 memory[];
    __shared__ u64 barriers[2 * STAGES];
    Ring ring = {uniform((sharedAddress(memory) + 1023) & ~1023u), uniform(sharedAddress(barriers)), 0, 0};
    if (threadId() == 0) {
        for (int stage = 0; stage < STAGES; stage++) {
            asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; mbarrier.init.shared::cta.b64 [%1], %2;"
                         :: "r"(fullBarrier(ring, stage)), "r"(freeBarrier(ring, stage)), "r"(CLUSTER * CONSUMERS / WAVE)
                         : "memory");
        }
        asm volatile("fence.mbarrier_init.release.cluster; fence.proxy.async.shared::cta;" ::: "memory");
    }
    syncCluster();
    u32 warpGroup = uniform(threadId() / 128);
    if (warpGroup == CONSUMERS / 128) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        if (threadId() == CONSUMERS) forOwnTiles(a.product, [&](Place corner) { produce(a, ring, corner); });
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
        u32 first = (ring.stages & 0x3FFFF) / 16 | 1 << 16, lane = threadId() % WAVE;
        Consumer c = {ring, first + warpGroup * 64 * SIDE / 16, first + BOX_BYTES / 16, 0, (u32)bytesInRow(a.product)};
        forOwnTiles(a.product, [&](Place corner) {
            Layout placeOf = {{corner.row + threadId() / WAVE * 16 + lane / 4, corner.column + lane % 4 * 2}};
#if BLOCK_SCALES
            runBlockScaled(a.product, c, placeOf);
#elif INTEGERS
            runIntegerSchedule<OWN, CUTS>(a.product, placeOf, [&](int from, int to, Sum (&sums)[OWN]) { consume(c, from, to, sums); });
#else
            runSchedule<OWN, CUTS>(a.product, placeOf, [&](int from, int to, Sum (&sums)[OWN]) { consume(c, from, to, sums); });
#endif
        });
    }
    // The other group may still signal this one's barriers.
    syncCluster();
}
