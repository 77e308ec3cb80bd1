// Small steps between the large ones. Each would take CuPy five or more launches and temporaries.
#include "philox.cuh"

constexpr int COPIED = 8;  // cells that a thread of copy_lines has in flight

__device__ __forceinline__ i64 thread_number() { return i64(blockIdx.x) * THREADS + threadIdx.x; }

// A row's integer is first + floor(uniform * bound), from 53 bits of its two words. A thread takes
// one Philox block. Several runs each have a row of `ranges`: first, bound.
template <class T>
__global__ void __launch_bounds__(THREADS)
draw_integers(T* out, Key key, Runs runs, i64 first, i64 bound, const i64* ranges) {
  constexpr int ROWS = WORDS / 2;
  const Run run = runs.of_this_block();
  if (runs.count > 1) first = ranges[2 * run.index], bound = ranges[2 * run.index + 1];
  const i64 block = run.start / ROWS + thread_number() - i64(run.first_block) * THREADS;
  u32 words[WORDS];
  philox(key, run.class_index, block, words);
#pragma unroll
  for (int i = 0; i < ROWS; ++i) {
    const i64 row = run.first_row + block * ROWS + i - run.start;
    const double uniform = double((u64(words[2 * i + 1]) << 32 | words[2 * i]) >> 11) * 0x1p-53;
    if (row >= run.first_row && row < run.end_row) out[row] = first + T(uniform * double(bound));
  }
}

// A thread takes one of a row's three steps. See blend_steps in backends/protocol.py.
template <class T, class Row>
__global__ void __launch_bounds__(THREADS)
blend_steps(i64* partners, T* gaps, Matrix<const double> draws, Matrix<const double> intervals,
            Matrix<const Row> lists, const i64* places) {
  const i64 step = thread_number(), row = step / 3;
  if (row >= draws.rows) return;
  const auto drawn = [&](i64 i) { return draws(row, i) * intervals(1, i) + intervals(0, i); };
  gaps[step] = T(drawn(step % 3));
  partners[step] = lists(places[row], i64(drawn(3 + step % 3)));
}

// Each list less its unwanted entry, or else less its last. With OWN, that is the list's number.
template <bool OWN>
__global__ void __launch_bounds__(THREADS)
drop_entries(Matrix<i64> out, Matrix<const i64> lists, const i64* unwanted) {
  const i64 row = thread_number();
  if (row >= out.rows) return;
  const i64 dropped = OWN ? row : unwanted[row];
  bool is_past = false;
#pragma unroll 1
  for (i64 place = 0; place < out.columns; ++place) {
    is_past |= lists(row, place) == dropped;
    out(row, place) = lists(row, place + is_past);
  }
}

// (value - mean) / deviation within plus or minus `farthest`, and 0 where it is missing.
template <class T>
__global__ void __launch_bounds__(THREADS)
standardise(float* out, Matrix<const T> values, Matrix<const double> spread, double farthest) {
  const i64 cell = thread_number(), row = cell / values.columns, column = cell % values.columns;
  if (row >= values.rows) return;
  const double score = (double(values(row, column)) - spread(0, column)) / spread(1, column);
  out[cell] = is_missing(score) ? 0.0f : float(fmin(fmax(score, -farthest), farthest));
}

// Copies long rows that are each contiguous, such as the columns of a column-major matrix.
template <class T>
__global__ void __launch_bounds__(THREADS)
copy_lines(Matrix<T> out, Matrix<const T> source, u32 blocks_per_line) {
  const i64 line = blockIdx.x / blocks_per_line;
  const i64 first = i64(blockIdx.x % blocks_per_line) * THREADS * COPIED + threadIdx.x;
  const T* from = &source(line, 0);
  T cells[COPIED], *to = &out(line, 0);
#pragma unroll
  for (int i = 0; i < COPIED; ++i) cells[i] = from[min(first + i * THREADS, out.columns - 1)];
#pragma unroll
  for (int i = 0; i < COPIED; ++i) {
    if (first + i * THREADS < out.columns) to[first + i * THREADS] = cells[i];
  }
}
