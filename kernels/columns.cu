// Per-column statistics of a row-major matrix: extremes and histograms. NaN is skipped.
//
// A block takes a band of `width` columns and lays its threads over whole rows of it. A warp
// therefore reads consecutive addresses whether the matrix has 3 columns or 10,000, and each
// thread stays in one column. Results meet in shared memory, then in a few global atomics.
#include "matrix.cuh"

constexpr int SHARED_BINS = 4096;  // the host keeps width * bins within this
constexpr int LOADS_IN_FLIGHT = 4;

struct Band {
  i64 first_column;
  int width, lane;  // lane: this thread's column within the band
  i64 first_row, row_step;

  __device__ Band(i64 rows, i64 columns, int band_width) {
    const int bands = int((columns + band_width - 1) / band_width);
    first_column = i64(blockIdx.x % bands) * band_width;
    width = int(min(i64(band_width), columns - first_column));
    lane = threadIdx.x % width;
    const int depth = THREADS / width, row = threadIdx.x / width;
    first_row = row < depth ? i64(blockIdx.x / bands) * depth + row : rows;
    row_step = i64(gridDim.x / bands) * depth;
  }

  template <class T, class Visit>
  __device__ __forceinline__ void scan(const Matrix<const T>& values, Visit visit) const {
    for (i64 row = first_row; row < values.rows; row += LOADS_IN_FLIGHT * row_step) {
      T loaded[LOADS_IN_FLIGHT];
#pragma unroll
      for (int i = 0; i < LOADS_IN_FLIGHT; ++i) {
        loaded[i] = values(min(row + i * row_step, values.rows - 1), first_column + lane);
      }
#pragma unroll
      for (int i = 0; i < LOADS_IN_FLIGHT; ++i) {
        if (row + i * row_step < values.rows) visit(loaded[i]);
      }
    }
  }
};

// Bits that sort as the doubles do, so that atomicMax can order them. Zero is below all of them.
__device__ __forceinline__ u64 sortable(double value) {
  const i64 bits = __double_as_longlong(value);
  return bits < 0 ? ~u64(bits) : u64(bits) | 1ull << 63;
}

// found starts as zeros. Its rows become sortable(-minimum), sortable(maximum), and 1 for any NaN.
template <class T>
__global__ void __launch_bounds__(THREADS)
column_extremes(Matrix<const T> values, int band_width, Matrix<u64> found) {
  __shared__ T lows[THREADS], highs[THREADS];
  const Band band(values.rows, values.columns, band_width);
  const i64 column = band.first_column + band.lane;
  T low = infinity<T>(), high = -infinity<T>();
  bool missing = false;
  band.scan(values, [&](T value) {
    low = fmin(low, value);
    high = fmax(high, value);
    missing |= is_missing(value);
  });
  if (missing) atomicMax(&found(2, column), 1ull);
  lows[threadIdx.x] = low;
  highs[threadIdx.x] = high;
  __syncthreads();
  if (threadIdx.x >= band.width) return;
  for (int other = threadIdx.x + band.width; other < THREADS; other += band.width) {
    low = fmin(low, lows[other]);
    high = fmax(high, highs[other]);
  }
  atomicMax(&found(0, column), sortable(-double(low)));
  atomicMax(&found(1, column), sortable(double(high)));
}

// A value's bin is the number of its column's inner edges that it reaches. counts starts as zeros.
template <class T>
__global__ void __launch_bounds__(THREADS)
column_histograms(Matrix<const T> values, int band_width, Matrix<const T> inner_edges,
                  Matrix<u64> counts) {
  __shared__ u32 local[SHARED_BINS];
  const Band band(values.rows, values.columns, band_width);
  const int bins = int(counts.rows);
  for (int i = threadIdx.x; i < bins * band.width; i += THREADS) local[i] = 0;
  __syncthreads();
  const i64 column = band.first_column + band.lane;
  band.scan(values, [&](T value) {
    if (is_missing(value)) return;
    int bin = 0;
    for (int candidates = bins; candidates > 1; candidates -= candidates / 2) {
      const int next = bin + candidates / 2;
      if (value >= inner_edges(next - 1, column)) bin = next;
    }
    atomicAdd(&local[bin * band.width + band.lane], 1u);
  });
  __syncthreads();
  for (int i = threadIdx.x; i < bins * band.width; i += THREADS) {
    if (local[i]) atomicAdd(&counts(i / band.width, band.first_column + i % band.width), u64(local[i]));
  }
}
