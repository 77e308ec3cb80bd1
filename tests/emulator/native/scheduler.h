// What a compiled kernel needs from the scheduler. Includes nothing, so kernels compile quickly.
#pragma once

namespace emulator {

constexpr int WARP_SIZE = 32;

using Word = unsigned long long;

struct Index3 {
  unsigned x, y, z;
};

struct Span {
  char* start;
  unsigned long size;
};

struct Launch {
  void (*kernel)(void** arguments);
  void** arguments;
  Index3 grid, block;
  const Span* shared_variables;
  int n_shared_variables;
  bool reverse;
};

// Lanes meet only if they call the same primitive.
enum class WarpPrimitive { sync, shuffle, shuffle_up, shuffle_down, shuffle_xor, vote, match };

extern Index3 thread_index, block_index, block_size, grid_size;
extern int lane;

// Waits for the whole block. `site` tells apart the barriers of one source.
void block_barrier(int site);

// Waits for the lanes in `mask`, and returns the value that each of them brought.
const Word* warp_exchange(WarpPrimitive primitive, unsigned mask, Word value);

// Ends the launch. Never returns, but saying so would make ASan inspect a stack it does not know.
void fail(const char* reason);

// Returns null, or why the launch failed.
extern "C" const char* emulator_launch(const Launch* launch);

}  // namespace emulator
