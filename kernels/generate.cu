// The fills. Each says what one cell is; tiles.cuh does the threading, Philox and the wide stores.
// Compiled without fused multiply-add, so that every operation rounds as it does in NumPy.
#include "tiles.cuh"

using Words = u32[WORDS];
constexpr int BLENDED = 3;

struct ByIndex {
  using Column = int;
  __device__ Column prepare(i64, i64 column) const { return int(column); }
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
  Matrix<const T> anchors;  // three rows a run: mode, minimum - mode, maximum - mode
  struct Column { T mode, down, up; };
  __device__ Column prepare(i64 run, i64 column) const {
    return {anchors(3 * run, column), anchors(3 * run + 1, column), anchors(3 * run + 2, column)};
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

// Crossover: the partner's bits where the row's word times the column's multiplier is low.
template <class T>
struct CrossedCell {
  Matrix<const T> source;
  const i64 *donors, *partners;
  const u32 *row_words, *multipliers;
  u32 threshold;
  struct Column { int index; u32 multiplier; };
  __device__ Column prepare(i64, i64 column) const { return {int(column), multipliers[column]}; }
  __device__ T value(const Column& column, i64 row, const Words&, int) const {
    const i64* parents = row_words[row] * column.multiplier < threshold ? partners : donors;
    return source(parents[row], column.index);
  }
};

// A value's bin: one for each edge that it reaches, and one more for each that it passes.
template <class T>
struct BinCell : ByIndex {
  Matrix<const T> values, edges;
  __device__ u8 value(Column column, i64 row, const Words&, int) const {
    const T cell = values(row, column);
    int bin = 0;
#pragma unroll 1
    for (int edge = 0; edge < edges.rows; ++edge) {
      bin += (cell >= edges(edge, column)) + (cell > edges(edge, column));
    }
    return is_missing(cell) ? 2 * edges.rows + 1 : bin;
  }
};

// A cell of the donor plus normal noise, held within the column's limits.
template <class T>
struct JitterCell {
  Matrix<const T> source;
  const i64* donors;
  Matrix<const T> noise;  // three rows a run: scale, low, high
  struct Column { int index; T scale, low, high; };
  __device__ Column prepare(i64 run, i64 column) const {
    return {int(column), noise(3 * run, column), noise(3 * run + 1, column), noise(3 * run + 2, column)};
  }
  __device__ T value(const Column& column, i64 row, const Words& words, int k) const {
    const T sum = source(donors[row], column.index) + T(normal_of(words, k)) * column.scale;
    return sum < column.low ? column.low : sum > column.high ? column.high : sum;
  }
};

// SMOTE: donor + gap * (partner - donor). Where the partner's cell is missing, the donor's stands.
template <class T, bool PER_CELL>
struct EdgeCell : ByIndex {
  Matrix<const T> source;
  const i64 *donors, *partners;
  const T *gaps, *widths;  // PER_CELL: each cell adds a random part of its row's width to the gap
  __device__ T value(Column column, i64 row, const Words& words, int k) const {
    const T donor = source(donors[row], column);
    const T difference = source(partners[row], column) - donor;
    const T gap = PER_CELL ? gaps[row] + gap_of<T>(words[k]) * widths[row] : gaps[row];
    return donor + gap * (is_missing(difference) ? T(0) : difference);
  }
};

// LeafSMOTE: the donor plus a step along each of several edges, held within the column's limits.
template <class T>
struct BlendCell : ByIndex {
  // Plain row-major pointers: with strides, each cell's addresses would cost too many registers.
  const T *source, *limits;      // limits: a row of lows, then one of highs
  const i64 *donors, *partners;  // partners and steps: BLENDED per row
  const T* steps;
  int width;
  __device__ T value(Column column, i64 row, const Words&, int) const {
    const T donor = source[donors[row] * width + column];
    T sum = donor;
#pragma unroll
    for (int edge = 0; edge < BLENDED; ++edge) {
      const T difference = source[partners[row * BLENDED + edge] * width + column] - donor;
      sum += steps[row * BLENDED + edge] * (is_missing(difference) ? T(0) : difference);
    }
    const T low = limits[column], high = limits[width + column];
    return sum < low ? low : sum > high ? high : sum;
  }
};

// The same value, but what is computed from it is not kept in registers from tile to tile.
template <class T>
__device__ __forceinline__ T anew(T value) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == 8) asm volatile("" : "+l"(value));
  else asm volatile("" : "+r"(value));
#endif
  return value;
}

// A float of `values`, rounded at random, held within its class's limits and cast. Integers of
// either sign are written as bits. `values` may be `out` itself.
template <class T, class Out>
struct CastCell {
  Matrix<Out> out;
  Matrix<const T> values;
  Matrix<const int> columns;  // for each of out's: its slot in values, in limits and in multipliers, or -1
  const u32* row_words;
  Matrix<const u32> multipliers;  // a row a run
  const T* limits;                // two rows a run, each of n_limits: low, high
  int n_limits;
  struct Column { int slot, limit; u32 multiplier; };  // a slot of ~column keeps out's cell
  __device__ Column prepare(i64 run, i64 column) const {
    const int slot = columns(0, column), rounded = columns(2, column);
    return {slot < 0 ? ~int(column) : slot, int(2 * run * n_limits) + columns(1, column),
            rounded < 0 ? 0 : multipliers(run, rounded)};
  }
  __device__ Out value(const Column& column, i64 row, const Words&, int) const {
    if (column.slot < 0) return out.data[row * out.row_stride + ~column.slot * anew(out.column_stride)];
    T cell = values.data[row * values.row_stride + column.slot * anew(values.column_stride)];
    if (column.multiplier) {
      const T whole = floor(cell);
      cell = whole + T(double(row_words[row] * column.multiplier) < double((cell - whole) * T(0x1p32)));
    }
    if (n_limits == 0) return Out(cell);  // only floats go without
    const T low = limits[anew(column.limit)], high = limits[anew(column.limit) + n_limits];
    if constexpr (Out(0.5) != Out(0)) {
      return Out(cell <= low ? low : cell >= high ? high : cell);
    } else {
      cell = fmin(fmax(cell, low), high);
      return Out(cell < 0 ? u64(i64(cell)) : u64(cell));
    }
  }
};

template <class T>
__global__ void __launch_bounds__(THREADS, 2)
fill_words(Matrix<T> out, Key key, Runs runs, Tiling tiling) {
  fill_tiles(out, key, runs, tiling, WordCell{});
}

template <class T>
__global__ void __launch_bounds__(THREADS, 2)
fill_gaps(Matrix<T> out, Key key, Runs runs, Tiling tiling) {
  fill_tiles(out, key, runs, tiling, GapCell<T>{});
}

template <class T>
__global__ void __launch_bounds__(THREADS, 2)
fill_signs(Matrix<T> out, Key key, Runs runs, Tiling tiling) {
  fill_tiles(out, key, runs, tiling, SignCell<T>{});
}

template <class T>
__global__ void __launch_bounds__(THREADS, 2)
fill_modes(Matrix<T> out, Key key, Runs runs, Tiling tiling, Matrix<const T> anchors) {
  fill_tiles(out, key, runs, tiling, ModeCell<T>{anchors});
}

template <class T>
__global__ void __launch_bounds__(THREADS, 2)
fill_copies(Matrix<T> out, Runs runs, Tiling tiling, Matrix<const T> source, const i64* donors) {
  fill_tiles(out, Key{}, runs, tiling, CopyCell<T>{{}, source, donors});
}

template <class T>
__global__ void __launch_bounds__(THREADS, 2)
fill_crossed(Matrix<T> out, Runs runs, Tiling tiling, Matrix<const T> source, const i64* donors,
             const i64* partners, const u32* row_words, const u32* multipliers, u32 threshold) {
  const CrossedCell<T> cell{source, donors, partners, row_words, multipliers, threshold};
  fill_tiles(out, Key{}, runs, tiling, cell);
}

template <class T>
__global__ void __launch_bounds__(THREADS, 2)
fill_bins(Matrix<u8> out, Runs runs, Tiling tiling, Matrix<const T> values, Matrix<const T> edges) {
  fill_tiles(out, Key{}, runs, tiling, BinCell<T>{{}, values, edges});
}

template <class T>
__global__ void __launch_bounds__(THREADS, sizeof(T) == 4 ? 2 : 1)
fill_jitter(Matrix<T> out, Key key, Runs runs, Tiling tiling, Matrix<const T> source,
            const i64* donors, Matrix<const T> noise) {
  fill_tiles(out, key, runs, tiling, JitterCell<T>{source, donors, noise});
}

template <class T, bool PER_CELL>
__global__ void __launch_bounds__(THREADS, PER_CELL ? 1 : 2)
fill_edges(Matrix<T> out, Key key, Runs runs, Tiling tiling, Matrix<const T> source,
           const i64* donors, const i64* partners, const T* gaps, const T* widths) {
  fill_tiles(out, key, runs, tiling, EdgeCell<T, PER_CELL>{{}, source, donors, partners, gaps, widths});
}

template <class T>
__global__ void __launch_bounds__(THREADS, 2)
fill_blends(Matrix<T> out, Runs runs, Tiling tiling, const T* source, const i64* donors,
            const i64* partners, const T* steps, const T* limits) {
  const BlendCell<T> cell{{}, source, limits, donors, partners, steps, int(out.columns)};
  fill_tiles(out, Key{}, runs, tiling, cell);
}

template <class T>
__global__ void __launch_bounds__(THREADS, 2)
fill_from_floats(Matrix<T> out, Runs runs, Tiling tiling, Matrix<const float> values,
                 Matrix<const int> columns, const u32* row_words, Matrix<const u32> multipliers,
                 const float* limits, int n_limits) {
  const CastCell<float, T> cell{out, values, columns, row_words, multipliers, limits, n_limits};
  fill_tiles(out, Key{}, runs, tiling, cell);
}

template <class T>
__global__ void __launch_bounds__(THREADS, 2)
fill_from_doubles(Matrix<T> out, Runs runs, Tiling tiling, Matrix<const double> values,
                  Matrix<const int> columns, const u32* row_words, Matrix<const u32> multipliers,
                  const double* limits, int n_limits) {
  const CastCell<double, T> cell{out, values, columns, row_words, multipliers, limits, n_limits};
  fill_tiles(out, Key{}, runs, tiling, cell);
}
