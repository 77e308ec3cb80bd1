// Shuffles and votes, all built on one exchange of values between lanes.
#pragma once

#include "scheduler.h"

namespace emulator {

template <class T>
T shuffle(WarpPrimitive primitive, unsigned mask, T value, int source) {
  Word bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  const Word* values = warp_exchange(primitive, mask, bits);
  if (!(mask >> source & 1)) fail("a shuffle reads an absent lane");
  __builtin_memcpy(&value, values + source, sizeof value);
  return value;
}

inline unsigned lanes_holding(Word wanted, const Word* values, unsigned mask) {
  unsigned lanes = 0;
  for (int i = 0; i < WARP_SIZE; ++i) lanes |= unsigned(values[i] == wanted) << i;
  return lanes & mask;
}

// A shuffle of a given width treats each segment of that many lanes as a warp of its own.
inline int segment_start(int width) { return lane & -width; }

inline int lane_above(unsigned delta, int width) {
  return lane % width + delta < unsigned(width) ? lane + delta : lane;
}

inline int lane_below(unsigned delta, int width) {
  return delta <= unsigned(lane % width) ? lane - delta : lane;
}

inline int lane_across(int flipped_bits, int width) {
  return (lane ^ flipped_bits) < segment_start(width) + width ? lane ^ flipped_bits : lane;
}

}  // namespace emulator

namespace device {

inline void __syncwarp(unsigned mask = 0xffffffff) {
  emulator::warp_exchange(emulator::WarpPrimitive::sync, mask, 0);
}

inline unsigned __ballot_sync(unsigned mask, int predicate) {
  using namespace emulator;
  return lanes_holding(1, warp_exchange(WarpPrimitive::vote, mask, predicate != 0), mask);
}

inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) == mask; }

#define WARP_PRIMITIVES(T)                                                                       \
  inline T __shfl_sync(unsigned mask, T value, int source, int width = 32) {                     \
    using namespace emulator;                                                                    \
    const int source_lane = segment_start(width) + (source & (width - 1));                       \
    return shuffle(WarpPrimitive::shuffle, mask, value, source_lane);                            \
  }                                                                                              \
  inline T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {              \
    using namespace emulator;                                                                    \
    return shuffle(WarpPrimitive::shuffle_up, mask, value, lane_below(delta, width));            \
  }                                                                                              \
  inline T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {            \
    using namespace emulator;                                                                    \
    return shuffle(WarpPrimitive::shuffle_down, mask, value, lane_above(delta, width));          \
  }                                                                                              \
  inline T __shfl_xor_sync(unsigned mask, T value, int flipped_bits, int width = 32) {           \
    using namespace emulator;                                                                    \
    return shuffle(WarpPrimitive::shuffle_xor, mask, value, lane_across(flipped_bits, width));   \
  }                                                                                              \
  inline unsigned __match_any_sync(unsigned mask, T value) {                                     \
    using namespace emulator;                                                                    \
    Word bits = 0;                                                                               \
    __builtin_memcpy(&bits, &value, sizeof value);                                               \
    return lanes_holding(bits, warp_exchange(WarpPrimitive::match, mask, bits), mask);           \
  }
WARP_PRIMITIVES(int)
WARP_PRIMITIVES(unsigned)
WARP_PRIMITIVES(long)
WARP_PRIMITIVES(unsigned long)
WARP_PRIMITIVES(long long)
WARP_PRIMITIVES(unsigned long long)
WARP_PRIMITIVES(float)
WARP_PRIMITIVES(double)
#undef WARP_PRIMITIVES

}  // namespace device
