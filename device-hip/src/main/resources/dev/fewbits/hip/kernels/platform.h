// What differs between AMD and NVIDIA below the level of arithmetic. No vendor header is needed.
// Everything is compiled without contraction, so a product and a sum are fused only through fused().
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef long long i64;
typedef unsigned long long u64;

#ifdef __CUDA_ARCH__

#define FN static __device__ __forceinline__
#define KERNEL(threads) extern "C" __global__ __launch_bounds__(threads) void
#define KERNEL_WITH_FEW_REGISTERS(threads) extern "C" __global__ __launch_bounds__(threads, 2) void
#define WAVE 32

FN int threadId() { return threadIdx.x; }
FN int groupSize() { return blockDim.x; }
FN i64 groupId() { return blockIdx.x; }
FN i64 groupCount() { return gridDim.x; }
FN void syncGroup() { __syncthreads(); }
FN u32 fromLaneXor(u32 value, int mask) { return __shfl_xor_sync(0xFFFFFFFF, value, mask); }
FN void raiseAtomically(int* slot, int value) { atomicMax(slot, value); }
FN u32 bitsOf(float value) { return __float_as_uint(value); }
FN u64 bitsOf(double value) { return __double_as_longlong(value); }
FN float asFloat(u32 bits) { return __uint_as_float(bits); }
FN double asDouble(u64 bits) { return __longlong_as_double(bits); }
FN float fused(float a, float b, float c) { return __fmaf_rn(a, b, c); }
FN double fused(double a, double b, double c) { return __fma_rn(a, b, c); }
FN double truncated(double value) { return trunc(value); }
FN double floored(double value) { return floor(value); }
FN float magnitude(float value) { return fabsf(value); }
FN double magnitude(double value) { return fabs(value); }
FN float saturated(float value) { return __saturatef(value); }
FN float lesserNumber(float a, float b) { return fminf(a, b); }
FN float greaterNumber(float a, float b) { return fmaxf(a, b); }
FN float withinLimit(float value, float limit) {
    asm("min.xorsign.abs.f32 %0, %0, %1;" : "+f"(value) : "f"(limit));
    return value;
}
FN int leadingZeros(u64 bits) { return __clzll(bits); }
FN u32 greaterHalves(u32 a, u32 b) { return __vmaxu2(a, b); }

#else

#ifndef __global__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#endif
// A lambda that is called, and not inlined, costs scratch memory for all that it captures.
#ifdef SPECIALIZED
#define INLINING __attribute__((flatten))
#else
#define INLINING
#endif
#define FN static __device__ inline __attribute__((always_inline)) INLINING
#define KERNEL(threads) extern "C" __global__ __attribute__((amdgpu_flat_work_group_size(1, threads))) INLINING void
#define KERNEL_WITH_FEW_REGISTERS KERNEL
#ifdef __GFX9__
#define WAVE 64
#else
#define WAVE 32
#endif

template <class T, int N>
using Vector = T __attribute__((ext_vector_type(N)));

FN int threadId() { return __builtin_amdgcn_workitem_id_x(); }
FN int groupSize() { return __builtin_amdgcn_workgroup_size_x(); }
FN i64 groupId() { return __builtin_amdgcn_workgroup_id_x(); }
FN i64 groupCount() { return __builtin_amdgcn_grid_size_x() / groupSize(); }
FN void syncGroup() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
FN u32 fromLaneXor(u32 value, int mask) { return __builtin_amdgcn_ds_bpermute((threadId() % WAVE ^ mask) * 4, value); }
FN void raiseAtomically(int* slot, int value) { __atomic_fetch_max(slot, value, __ATOMIC_RELAXED); }
FN u32 bitsOf(float value) { return __builtin_bit_cast(u32, value); }
FN u64 bitsOf(double value) { return __builtin_bit_cast(u64, value); }
FN float asFloat(u32 bits) { return __builtin_bit_cast(float, bits); }
FN double asDouble(u64 bits) { return __builtin_bit_cast(double, bits); }
FN float fused(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
FN double fused(double a, double b, double c) { return __builtin_fma(a, b, c); }
FN double truncated(double value) { return __builtin_trunc(value); }
FN double floored(double value) { return __builtin_floor(value); }
FN float magnitude(float value) { return __builtin_fabsf(value); }
FN double magnitude(double value) { return __builtin_fabs(value); }
FN float saturated(float value) { return __builtin_fminf(__builtin_fmaxf(value, 0), 1); }
FN float lesserNumber(float a, float b) { return __builtin_fminf(a, b); }
FN float greaterNumber(float a, float b) { return __builtin_fmaxf(a, b); }
FN float withinLimit(float value, float limit) { return lesserNumber(greaterNumber(value, -limit), limit); }
FN int leadingZeros(u64 bits) { return bits == 0 ? 64 : __builtin_clzll(bits); }
FN u32 greaterHalves(u32 a, u32 b) {
    typedef Vector<u16, 2> Halves;
    return __builtin_bit_cast(
        u32, __builtin_elementwise_max(__builtin_bit_cast(Halves, a), __builtin_bit_cast(Halves, b)));
}

#endif

// For long functions of a format. Where formats are constants they fold away; elsewhere copies only slow the compiler.
#ifdef SPECIALIZED
#define LONG_FN FN
#else
#define LONG_FN static __device__ __attribute__((noinline))
#endif

#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

// Shares out 0 to count - 1 among all threads of the launch.
#define FOR_EACH(item, count) \
    for (i64 item = groupId() * groupSize() + threadId(); item < (count); item += groupCount() * groupSize())

constexpr u32 SIGN = 0x80000000;
constexpr u32 INFINITE = 0x7F800000;
constexpr u32 QUIET_NAN = 0x7FC00000;
constexpr float LARGEST_FLOAT = 0x1.fffffep127f;

// For floats these return a when either is NaN.
template <class T>
FN T lesser(T a, T b) { return b < a ? b : a; }
template <class T>
FN T greater(T a, T b) { return b > a ? b : a; }
template <class T>
FN T clamped(T value, T low, T high) { return lesser(greater(value, low), high); }

FN i64 ceilDiv(i64 a, i64 b) { return (a + b - 1) / b; }
FN bool isNan(float value) { return (bitsOf(value) & ~SIGN) > INFINITE; }
FN bool isFinite(float value) { return (bitsOf(value) & ~SIGN) < INFINITE; }
FN bool isNegative(float value) { return bitsOf(value) >> 31; }
FN bool isNan(double value) { return bitsOf(value) << 1 > 0x7FFull << 53; }
FN bool isFinite(double value) { return bitsOf(value) << 1 < 0x7FFull << 53; }
FN bool isNegative(double value) { return bitsOf(value) >> 63; }
FN float floatPower(int exponent) { return asFloat((u32)(exponent + 127) << 23); }
FN double doublePower(int exponent) { return asDouble((u64)(exponent + 1023) << 52); }
FN float nanWithSign(bool negative) { return asFloat(negative ? QUIET_NAN | SIGN : QUIET_NAN); }

// A GPU's own conversions may lose the sign of a NaN.
FN double widen(float value) {
    return isNan(value) ? asDouble((u64)isNegative(value) << 63 | 0xFFFull << 51) : (double)value;
}
FN float narrow(double value) { return isNan(value) ? nanWithSign(isNegative(value)) : (float)value; }

// The largest value among `lanes` neighbouring lanes, a power of two. The whole wave must call it.
FN u32 largestOfLanes(u32 value, int lanes) {
    UNROLL for (int mask = 1; mask < lanes; mask *= 2) value = greater(value, fromLaneXor(value, mask));
    return value;
}

// Skipping the atomic when it would change nothing keeps threads from queueing on one slot.
FN void raiseTo(int* slot, int value) {
    if (value > *(volatile int*)slot) raiseAtomically(slot, value);
}
