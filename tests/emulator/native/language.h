// CUDA's keywords, built-in variables and vector types. Kernels are compiled inside `device`.
#pragma once

#include "scheduler.h"

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// Other fibers write through the same pointers, which `restrict` would let g++ rule out.
#define __restrict__
// One block runs at a time, so a static will do. `used` keeps it in memory, where junk can reach it.
#define __shared__ static __attribute__((used))
#define __syncthreads() ::emulator::block_barrier(__COUNTER__)

namespace device {

using size_t = decltype(sizeof 0);

#define threadIdx (static_cast<const ::emulator::Index3&>(::emulator::thread_index))
#define blockIdx (static_cast<const ::emulator::Index3&>(::emulator::block_index))
#define blockDim (static_cast<const ::emulator::Index3&>(::emulator::block_size))
#define gridDim (static_cast<const ::emulator::Index3&>(::emulator::grid_size))
constexpr int warpSize = emulator::WARP_SIZE;

#define VECTOR2(name, T)                          \
  struct alignas(2 * sizeof(T)) name { T x, y; }; \
  inline name make_##name(T x, T y) { return {x, y}; }
#define VECTOR4(name, T)                                \
  struct alignas(4 * sizeof(T)) name { T x, y, z, w; }; \
  inline name make_##name(T x, T y, T z, T w) { return {x, y, z, w}; }
VECTOR2(float2, float)
VECTOR2(double2, double)
VECTOR2(int2, int)
VECTOR2(uint2, unsigned)
VECTOR2(longlong2, long long)
VECTOR2(ulonglong2, unsigned long long)
VECTOR4(float4, float)
VECTOR4(int4, int)
VECTOR4(uint4, unsigned)
#undef VECTOR2
#undef VECTOR4

template <class T>
T __ldg(const T* address) { return *address; }
inline void __stwb(uint4* address, uint4 value) { *address = value; }

inline void* memcpy(void* to, const void* from, size_t n) { return __builtin_memcpy(to, from, n); }
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __trap() { emulator::fail("the kernel called __trap()"); }

}  // namespace device
