// Per-column statistics of each class's rows, and what decides a column's kind. NaN is skipped.
//
// A block takes a band of `width` columns and lays its threads over whole rows of it. A warp
// therefore reads consecutive addresses whether the matrix has 3 columns or 10,000, and each
// thread stays in one column. Results meet in shared memory, then in a few global atomics.
#include "runs.cuh"

constexpr int SHARED_BINS = 4096;  // the host keeps width * bins within this
constexpr int LOADS_IN_FLIGHT = 4;

struct Band {
  i64 first_column;
  int width, lane;  // lane: this thread's column within the band
  i64 first_row, end_row, row_step;

  __device__ Band(const Run& run, i64 columns, int band_width) {
    const int bands = int((columns + band_width - 1) / band_width);
    const u32 place = blockIdx.x - run.first_block;
    first_column = i64(place % bands) * band_width;
    width = int(min(i64(band_width), columns - first_column));
    lane = threadIdx.x % width;
    const int depth = THREADS / width, row = threadIdx.x / width;
    end_row = run.end_row;
    first_row = row < depth ? run.first_row + i64(place / bands) * depth + row : end_row;
    row_step = i64(run.blocks / bands) * depth;
  }

  // Visits this thread's cells, until `visit` returns false.
  template <class T, class Visit>
  __device__ __forceinline__ void scan(const Matrix<const T>& values, Visit visit) const {
    for (i64 row = first_row; row < end_row; row += LOADS_IN_FLIGHT * row_step) {
      T loaded[LOADS_IN_FLIGHT];
#pragma unroll
      for (int i = 0; i < LOADS_IN_FLIGHT; ++i) {
        loaded[i] = values(min(row + i * row_step, end_row - 1), first_column + lane);
      }
#pragma unroll
      for (int i = 0; i < LOADS_IN_FLIGHT; ++i) {
        if (row + i * row_step < end_row && !visit(loaded[i])) return;
      }
    }
  }
};

// Bits that sort as the doubles do, so that atomicMax can order them. Zero is below all of them.
__device__ __forceinline__ u64 sortable(double value) {
  const i64 bits = __double_as_longlong(value);
  return bits < 0 ? ~u64(bits) : u64(bits) | 1ull << 63;
}

// found starts as zeros. A run's three rows of it become sortable(-minimum), sortable(maximum), and
// 1 for any NaN.
template <class T>
__global__ void __launch_bounds__(THREADS)
column_extremes(Matrix<const T> values, Runs runs, int band_width, Matrix<u64> found) {
  __shared__ T lows[THREADS], highs[THREADS];
  const Run run = runs.of_this_block();
  const Band band(run, values.columns, band_width);
  const i64 column = band.first_column + band.lane;
  T low = infinity<T>(), high = -infinity<T>();
  bool missing = false;
  band.scan(values, [&](T value) {
    low = fmin(low, value);
    high = fmax(high, value);
    missing |= is_missing(value);
    return true;
  });
  if (missing) atomicMax(&found(3 * run.index + 2, column), 1ull);
  lows[threadIdx.x] = low;
  highs[threadIdx.x] = high;
  __syncthreads();
  if (threadIdx.x >= band.width) return;
  for (int other = threadIdx.x + band.width; other < THREADS; other += band.width) {
    low = fmin(low, lows[other]);
    high = fmax(high, highs[other]);
  }
  atomicMax(&found(3 * run.index, column), sortable(-double(low)));
  atomicMax(&found(3 * run.index + 1, column), sortable(double(high)));
}

// A value's bin is the number of its column's inner edges that it reaches. Each run has `bins` rows
// of counts, which start as zeros, and one fewer of edges.
template <class T>
__global__ void __launch_bounds__(THREADS)
column_histograms(Matrix<const T> values, Runs runs, int band_width, Matrix<const T> inner_edges,
                  Matrix<u64> counts) {
  __shared__ u32 local[SHARED_BINS];
  const Run run = runs.of_this_block();
  const Band band(run, values.columns, band_width);
  const int bins = int(counts.rows / runs.count);
  const i64 first_bin = i64(run.index) * bins, first_edge = first_bin - run.index;
  for (int i = threadIdx.x; i < bins * band.width; i += THREADS) local[i] = 0;
  __syncthreads();
  const i64 column = band.first_column + band.lane;
  band.scan(values, [&](T value) {
    if (is_missing(value)) return true;
    int bin = 0;
    for (int candidates = bins; candidates > 1; candidates -= candidates / 2) {
      const int next = bin + candidates / 2;
      if (value >= inner_edges(first_edge + next - 1, column)) bin = next;
    }
    atomicAdd(&local[bin * band.width + band.lane], 1u);
    return true;
  });
  __syncthreads();
  for (int i = threadIdx.x; i < bins * band.width; i += THREADS) {
    u64& total = counts(first_bin + i / band.width, band.first_column + i % band.width);
    if (local[i]) atomicAdd(&total, u64(local[i]));
  }
}

// Sums of x = value * scaling - shift, where |x| <= 1, and of its square. A run has two rows of
// `scaling`, and five of `found`, which start as zeros: its missing cells, and each sum in two
// fixed-point halves. Integers add up the same whichever block comes first, as floats would not.
template <class T>
__global__ void __launch_bounds__(THREADS)
column_sums(Matrix<const T> values, Runs runs, int band_width, Matrix<const double> scaling,
            Matrix<u64> found) {
  __shared__ double local[3][THREADS];
  const Run run = runs.of_this_block();
  const Band band(run, values.columns, band_width);
  const i64 column = band.first_column + band.lane;
  const double scale = scaling(2 * run.index, column), shift = scaling(2 * run.index + 1, column);
  double sums[3] = {};
  band.scan(values, [&](T value) {
    const double x = is_missing(value) ? 0.0 : double(value) * scale - shift;
    sums[0] += is_missing(value), sums[1] += x, sums[2] += x * x;
    return true;
  });
#pragma unroll
  for (int i = 0; i < 3; ++i) local[i][threadIdx.x] = sums[i];
  __syncthreads();
  if (threadIdx.x >= band.width) return;
  for (int other = threadIdx.x + band.width; other < THREADS; other += band.width) {
#pragma unroll
    for (int i = 0; i < 3; ++i) sums[i] += local[i][other];
  }
  atomicAdd(&found(5 * run.index, column), u64(sums[0]));
#pragma unroll
  for (int i = 1; i < 3; ++i) {
    const double units = sums[i] * 0x1p20, upper = floor(units);
    atomicAdd(&found(5 * run.index + 2 * i - 1, column), u64(i64(upper)));
    atomicAdd(&found(5 * run.index + 2 * i, column), u64((units - upper) * 0x1p52));
  }
}

// The first two distinct values of a column, as bits, and what else has been seen in it. Zero bits
// mark a free place, so the value zero has a flag instead.
enum Seen : u64 { ZERO = 1, THIRD = 2, FRACTION = 4 };

__device__ __forceinline__ u64 add_value(u64* first, u64* second, u64 bits) {
  u64 held = atomicCAS(first, 0ull, bits);
  if (held != 0 && held != bits) held = atomicCAS(second, 0ull, bits);
  return held != 0 && held != bits ? u64(THIRD) : 0;
}

// What decides a column's kind. A thread stops once it has seen three values and, among floats, a
// fraction, so continuous data costs a few loads a thread. Integers are read as plain bits.
// found starts as zeros. Its rows become two values, the Seen flags, and the cells that were counted.
template <class T>
__global__ void __launch_bounds__(THREADS)
column_summaries(Matrix<const T> values, Runs runs, int band_width, Matrix<u64> found) {
  constexpr bool IS_FLOAT = T(0.5) != T(0);
  constexpr u64 SETTLED = IS_FLOAT ? THIRD | FRACTION : THIRD;
  __shared__ u64 local[4 * THREADS];
  const Band band(runs.only, values.columns, band_width);
  for (int row = 0; row < 4; ++row) local[row * THREADS + threadIdx.x] = 0;
  __syncthreads();
  u64 first = 0, second = 0, seen = 0, count = 0;
  band.scan(values, [&](T value) {
    if (is_missing(value)) return true;
    ++count;
    const u64 bits = IS_FLOAT ? u64(__double_as_longlong(double(value))) : u64(value);
    if (IS_FLOAT && floor(double(value)) != double(value)) seen |= FRACTION;
    if (value == T(0)) seen |= ZERO;
    else if (first == 0 || first == bits) first = bits;
    else if (second == 0 || second == bits) second = bits;
    else seen |= THIRD;
    return (seen & SETTLED) != SETTLED;
  });
  // A thread's findings go to its block's, and then the block's to the column's.
  const auto merge = [&](u64* place, i64 stride) {
    if (first && !(seen & THIRD)) seen |= add_value(place, place + stride, first);
    if (second && !(seen & THIRD)) seen |= add_value(place, place + stride, second);
    atomicOr(place + 2 * stride, seen);
    atomicAdd(place + 3 * stride, count);
  };
  merge(local + band.lane, THREADS);
  __syncthreads();
  if (threadIdx.x >= band.width) return;
  first = local[band.lane], second = local[THREADS + band.lane];
  seen = local[2 * THREADS + band.lane], count = local[3 * THREADS + band.lane];
  merge(&found(0, band.first_column + band.lane), found.row_stride);
}
