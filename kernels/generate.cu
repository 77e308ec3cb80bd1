// The fills. Each says what one cell is; tiles.cuh does the threading, Philox and the wide stores.
// Compiled without fused multiply-add, so that every operation rounds as it does in NumPy.
#include "tiles.cuh"

using Words = u32[WORDS];
constexpr int BLENDED = 3;

struct ByIndex {
  using Column = int;
  __device__ Column prepare(i64 column) const { return int(column); }
};

struct WordCell : ByIndex {
  __device__ u32 value(Column, i64, const Words& words, int k) const { return words[k]; }
};

template <class T>
struct GapCell : ByIndex {
  __device__ T value(Column, i64, const Words& words, int k) const { return gap_of<T>(words[k]); }
};

template <class T>
struct SignCell : ByIndex {
  __device__ T value(Column, i64, const Words& words, int k) const {
    return is_downward(words[k]) ? -1 : 1;
  }
};

// Fast-SMOTE: a random part of the way from the mode to the minimum or the maximum.
template <class T>
struct ModeCell {
  Matrix<const T> anchors;  // three rows: mode, minimum - mode, maximum - mode
  struct Column { T mode, down, up; };
  __device__ Column prepare(i64 column) const {
    return {anchors(0, column), anchors(1, column), anchors(2, column)};
  }
  __device__ T value(const Column& column, i64, const Words& words, int k) const {
    return column.mode + gap_of<T>(words[k]) * (is_downward(words[k]) ? column.down : column.up);
  }
};

// A cell of the donor, as bits.
template <class T>
struct CopyCell : ByIndex {
  Matrix<const T> source;
  const i64* donors;
  __device__ T value(Column column, i64 row, const Words&, int) const {
    return source(donors[row], column);
  }
};

// A cell of the donor plus normal noise, saturating where the sum overflows.
template <class T>
struct JitterCell {
  Matrix<const T> source;
  const i64* donors;
  const T* scales;
  struct Column { int index; T scale; };
  __device__ Column prepare(i64 column) const { return {int(column), scales[column]}; }
  __device__ T value(const Column& column, i64 row, const Words& words, int k) const {
    const T sum = source(donors[row], column.index) + T(normal_of(words, k)) * column.scale;
    return sum > largest<T>() ? largest<T>() : sum < -largest<T>() ? -largest<T>() : sum;
  }
};

// SMOTE: seed + gap * (partner - seed). Where the partner's cell is missing, the seed's stands.
template <class T, bool PER_CELL>
struct EdgeCell : ByIndex {
  Matrix<const T> source;
  const i64 *seeds, *partners;
  const T *gaps, *widths;  // PER_CELL: each cell adds a random part of its row's width to the gap
  __device__ T value(Column column, i64 row, const Words& words, int k) const {
    const T seed = source(seeds[row], column);
    const T difference = source(partners[row], column) - seed;
    const T gap = PER_CELL ? gaps[row] + gap_of<T>(words[k]) * widths[row] : gaps[row];
    return seed + gap * (is_missing(difference) ? T(0) : difference);
  }
};

// LeafSMOTE: the seed plus a step along each of several edges, held within the column's limits.
template <class T>
struct BlendCell : ByIndex {
  Matrix<const T> source;
  const i64 *seeds, *partners;  // partners and steps: BLENDED per row
  const T* steps;
  Matrix<const T> limits;  // two rows: low, high
  __device__ T value(Column column, i64 row, const Words&, int) const {
    const T seed = source(seeds[row], column), low = limits(0, column), high = limits(1, column);
    T sum = seed;
#pragma unroll
    for (int edge = 0; edge < BLENDED; ++edge) {
      const T difference = source(partners[row * BLENDED + edge], column) - seed;
      sum += steps[row * BLENDED + edge] * (is_missing(difference) ? T(0) : difference);
    }
    return sum < low ? low : sum > high ? high : sum;
  }
};

template <class T>
__global__ void __launch_bounds__(THREADS, 2)
fill_words(Matrix<T> out, Stream stream, Tiling tiling) {
  fill_tiles(out, stream, tiling, WordCell{});
}

template <class T>
__global__ void __launch_bounds__(THREADS, 2)
fill_gaps(Matrix<T> out, Stream stream, Tiling tiling) {
  fill_tiles(out, stream, tiling, GapCell<T>{});
}

template <class T>
__global__ void __launch_bounds__(THREADS, 2)
fill_signs(Matrix<T> out, Stream stream, Tiling tiling) {
  fill_tiles(out, stream, tiling, SignCell<T>{});
}

template <class T>
__global__ void __launch_bounds__(THREADS, 2)
fill_modes(Matrix<T> out, Stream stream, Tiling tiling, Matrix<const T> anchors) {
  fill_tiles(out, stream, tiling, ModeCell<T>{anchors});
}

template <class T>
__global__ void __launch_bounds__(THREADS, 2)
fill_copies(Matrix<T> out, Tiling tiling, Matrix<const T> source, const i64* donors) {
  fill_tiles(out, Stream{}, tiling, CopyCell<T>{{}, source, donors});
}

template <class T>
__global__ void __launch_bounds__(THREADS, 2)
fill_jitter(Matrix<T> out, Stream stream, Tiling tiling, Matrix<const T> source,
            const i64* donors, const T* scales) {
  fill_tiles(out, stream, tiling, JitterCell<T>{source, donors, scales});
}

template <class T, bool PER_CELL>
__global__ void __launch_bounds__(THREADS, PER_CELL ? 1 : 2)
fill_edges(Matrix<T> out, Stream stream, Tiling tiling, Matrix<const T> source,
           const i64* seeds, const i64* partners, const T* gaps, const T* widths) {
  fill_tiles(out, stream, tiling, EdgeCell<T, PER_CELL>{{}, source, seeds, partners, gaps, widths});
}

template <class T>
__global__ void __launch_bounds__(THREADS, 1)
fill_blends(Matrix<T> out, Tiling tiling, Matrix<const T> source, const i64* seeds,
            const i64* partners, const T* steps, Matrix<const T> limits) {
  fill_tiles(out, Stream{}, tiling, BlendCell<T>{{}, source, seeds, partners, steps, limits});
}
