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

  static __device__ __forceinline__ void load(Panel& panel, const Matrix<const T>& rows, i64 first,
                                              int first_column) {
    const int depth = threadIdx.x % DEPTH;
    const T* const column = &rows(first, min(i64(first_column + depth), rows.columns - 1));
    const int last = int(min(rows.rows - 1 - first, i64(TILE)));
#pragma unroll 4
    for (int row = threadIdx.x / DEPTH; row < TILE; row += THREADS / DEPTH) {
      panel[depth][row / SIZE].item[row % SIZE] = column[min(row, last) * rows.row_stride];
    }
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
