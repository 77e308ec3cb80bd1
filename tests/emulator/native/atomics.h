// Atomics, for exactly the types that CUDA has. Fibers are never preempted, so plain code will do.
#pragma once

namespace device {

#define ATOMIC(name, T, updated)       \
  inline T name(T* address, T value) { \
    const T old = *address;            \
    *address = (updated);              \
    return old;                        \
  }
#define INTEGER_ATOMIC(name, updated) \
  ATOMIC(name, int, updated) ATOMIC(name, unsigned, updated) ATOMIC(name, unsigned long long, updated)

INTEGER_ATOMIC(atomicAdd, old + value)
ATOMIC(atomicAdd, float, old + value)
ATOMIC(atomicAdd, double, old + value)
INTEGER_ATOMIC(atomicMin, value < old ? value : old)
ATOMIC(atomicMin, long long, value < old ? value : old)
INTEGER_ATOMIC(atomicMax, value > old ? value : old)
ATOMIC(atomicMax, long long, value > old ? value : old)
INTEGER_ATOMIC(atomicOr, old | value)
INTEGER_ATOMIC(atomicAnd, old & value)
INTEGER_ATOMIC(atomicExch, value)
ATOMIC(atomicExch, float, value)
#undef INTEGER_ATOMIC
#undef ATOMIC

#define COMPARE_AND_SWAP(T)                             \
  inline T atomicCAS(T* address, T expected, T value) { \
    const T old = *address;                             \
    if (old == expected) *address = value;              \
    return old;                                         \
  }
COMPARE_AND_SWAP(int)
COMPARE_AND_SWAP(unsigned short)
COMPARE_AND_SWAP(unsigned)
COMPARE_AND_SWAP(unsigned long long)
#undef COMPARE_AND_SWAP

}  // namespace device
