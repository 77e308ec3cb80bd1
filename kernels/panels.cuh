// Staging rows in shared memory for a tile of distances. Half a warp loads 16 adjacent columns of
// a row; they are stored transposed, so that a thread reads several rows' cells as one vector.
#include "matrix.cuh"

constexpr int SIDE = 16;   // the block is SIDE x SIDE threads: half a warp shares its queries
constexpr int DEPTH = 16;  // columns in shared memory at a time

// OWNED: the queries, and the points, whose distances one thread holds.
template <class T, int OWNED>
struct Panels {
  static constexpr int SIZE = Vector<T>::SIZE;
  static constexpr int TILE = SIDE * OWNED;
  using Panel = Vector<T>[DEPTH][TILE / SIZE + 1];  // transposed, and padded against bank conflicts

  // A thread's i-th row of the tile. Neighbouring lanes own neighbouring vectors.
  static __device__ constexpr int row(int lane, int i) {
    return (i / SIZE * SIDE + lane) * SIZE + i % SIZE;
  }

  // Cells beyond the matrix are zero. A fixed count keeps all of a thread's loads in flight together.
  static __device__ __forceinline__ void load(Panel& panel, const Matrix<const T>& rows, i64 first,
                                              int first_column, T centre = 0) {
    constexpr int STEP = THREADS / DEPTH;
    const int row = threadIdx.x / DEPTH, depth = threadIdx.x % DEPTH, column = first_column + depth;
    const int rows_left = column < rows.columns ? int(min(rows.rows - first, i64(TILE))) - row : 0;
    const T* cell = rows.data + (first + row) * rows.row_stride + column * rows.column_stride;
#pragma unroll
    for (int below = 0; below < TILE; below += STEP, cell += STEP * rows.row_stride) {
      panel[depth][row / SIZE + below / SIZE].item[row % SIZE] =
          (below < rows_left ? *cell : centre) - centre;
    }
  }

  // Loads the rows that start at `offsets`, and returns the centre taken from this thread's column.
  // It is the median of three of those rows, so it lies among them even if one is an outlier.
  template <bool CENTRED>
  static __device__ __forceinline__ T gather(Panel& panel, const Matrix<const T>& rows,
                                             const i64* offsets, int first_column) {
    const int row = threadIdx.x / DEPTH, depth = threadIdx.x % DEPTH, column = first_column + depth;
    const bool is_inside = column < rows.columns;
    const T* top = rows.data + (is_inside ? column : 0) * rows.column_stride;
    T centre = 0;
    if (CENTRED) {
      const T a = top[offsets[0]], b = top[offsets[TILE / 2 - 1]], c = top[offsets[TILE - 2]];
      centre = fmax(fmin(a, b), fmin(fmax(a, b), c));
    }
#pragma unroll
    for (int below = 0; below < TILE; below += THREADS / DEPTH) {
      const T cell = top[offsets[row + below]] - centre;
      panel[depth][row / SIZE + below / SIZE].item[row % SIZE] = is_inside ? cell : T(0);
    }
    return centre;
  }

  static __device__ __forceinline__ T add_squares(T sum, const Panel& panel, int row) {
#pragma unroll
    for (int depth = 0; depth < DEPTH; ++depth) {
      const T cell = panel[depth][row / SIZE].item[row % SIZE];
      sum = fma(cell, cell, sum);
    }
    return sum;
  }

  static __device__ __forceinline__ void read(T (&values)[OWNED], const Panel& panel, int depth,
                                              int lane) {
#pragma unroll
    for (int i = 0; i < OWNED; i += SIZE) {
      const Vector<T> loaded = panel[depth][row(lane, i) / SIZE];
#pragma unroll
      for (int j = 0; j < SIZE; ++j) values[i + j] = loaded.item[j];
    }
  }
};
