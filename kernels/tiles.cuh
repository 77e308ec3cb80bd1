// The loop behind every fill: compute a tile of cells, then store it in the output's own order.
//
// A thread owns one Philox block of the tile: eight cells that are consecutive in row-major order.
// A block keeps its columns as it walks down the rows, so per-column parameters stay in registers
// and the loop holds no division. Cells pass through shared memory, laid out as the output is and
// shifted to its alignment, so global stores are coalesced and 16 bytes wide for either memory
// order, any width and any starting address.
#include "philox.cuh"

constexpr int TILE_CELLS = THREADS * WORDS;
constexpr int MOST_LINES = 64;

// Chosen by the host (backends/cuda/tiling.py). The rows that a block steps by are a multiple of
// 16, which keeps the alignment of each line the same in all of the block's tiles.
struct Tiling {
  i64 pitch;  // random words per row
  int rows, columns;
  int column_tiles;
  int by_column;  // whether the output is column-major
};

// A tile as lines: runs of cells that are adjacent in the output.
template <class T>
struct Lines {
  static constexpr int SIZE = Vector<T>::SIZE;
  bool by_column, joined;  // joined: whole rows, so the tile is a single line
  int width, vectors;      // columns in the tile; vectors per line, with room to shift
  i64 stride;
  u32 origin;  // low bits of the address of the tile's first cell, in elements

  __device__ Lines(const Matrix<T>& out, const Tiling& tiling, i64 row, i64 column) {
    by_column = tiling.by_column;
    width = int(min(i64(tiling.columns), out.columns - column));
    joined = !by_column && tiling.column_tiles == 1;
    const int length = by_column ? tiling.rows : joined ? tiling.rows * width : width;
    vectors = (length + 2 * SIZE - 2) / SIZE;
    stride = by_column ? out.column_stride : out.row_stride;
    origin = u32(u64(out.data) / sizeof(T) + row * out.row_stride + column * out.column_stride);
  }

  __device__ int shift(int line) const { return (origin + u32(line) * u32(stride)) % SIZE; }

  // One spare vector after every eight spreads a warp's strided writes over the banks.
  static __device__ constexpr int spread(int vector) { return vector + vector / 8; }

  __device__ int slot(int row, int column) const {
    const int line = by_column ? column : joined ? 0 : row;
    const int position = shift(line) + (by_column ? row : joined ? row * width + column : column);
    return spread(line * vectors + position / SIZE) * SIZE + position % SIZE;
  }

  // The position in its line of a vector's first cell. It is negative where the line is shifted.
  __device__ int position(int vector) const {
    return vector % vectors * SIZE - shift(vector / vectors);
  }

  __device__ i64 offset(int vector) const { return vector / vectors * stride + position(vector); }

  // One bit for each of a vector's cells that lies in rows low to high of the tile.
  __device__ u32 mask(int vector, int low, int high) const {
    const int line = vector / vectors;
    const bool by_row = !by_column && !joined;
    if (by_row ? line < low || line >= high : line >= (joined ? 1 : width)) return 0;
    const int row_length = joined ? width : 1;
    const int first = (by_row ? 0 : low * row_length) - position(vector);
    const int end = (by_row ? width : high * row_length) - position(vector);
    return ((1u << min(max(end, 0), SIZE)) - 1) & ~((1u << min(max(first, 0), SIZE)) - 1);
  }
};

template <class T>
__device__ __forceinline__ void store(T* target, const Vector<T>* values, u32 mask) {
  if (mask == (1u << Vector<T>::SIZE) - 1) {
    // The intrinsic stops the compiler from splitting the store to share code with the other branch.
    __stwb(reinterpret_cast<uint4*>(target), *reinterpret_cast<const uint4*>(values));
  } else {
#pragma unroll 1
    for (; mask; mask &= mask - 1) target[__ffs(mask) - 1] = values->item[__ffs(mask) - 1];
  }
}

// A Cell has `Column prepare(run, column)` and `T value(Column, row, words, k)` for the thread's
// k-th cell. The compiler drops Philox for a Cell that ignores the words.
template <class T, class Cell>
__device__ __forceinline__ void fill_tiles(const Matrix<T>& out, const Key& key, const Runs& runs,
                                           const Tiling& tiling, const Cell& cell) {
  constexpr int SIZE = Vector<T>::SIZE;
  constexpr int MOST_VECTORS = TILE_CELLS / SIZE + 2 * MOST_LINES;
  constexpr int STORES = (MOST_VECTORS + THREADS - 1) / THREADS;
  // Cells outside the tile go to a spare slot of the thread's own: no branch, and no race.
  constexpr int SPARE = Lines<T>::spread(MOST_VECTORS);
  __shared__ Vector<T> tile[SPARE + THREADS / SIZE];
  T* const tile_cells = reinterpret_cast<T*>(tile);

  // Tiles start on a Philox block, so the first may begin a few rows above the run.
  const Run run = runs.of_this_block();
  const u32 place = blockIdx.x - run.first_block;
  const i64 first_column = i64(place % tiling.column_tiles) * tiling.columns;
  const i64 step = i64(run.blocks / tiling.column_tiles) * tiling.rows;
  const i64 lead = i64(place / tiling.column_tiles) * tiling.rows - run.start % WORDS;
  i64 top = run.first_row + lead;
  const Lines<T> lines(out, tiling, top, first_column);

  typename Cell::Column columns[WORDS];
  int rows[WORDS], slots[WORDS];
  int row = threadIdx.x * WORDS / tiling.columns, column = threadIdx.x * WORDS % tiling.columns;
  u64 block = (u64(run.start + lead + row) * tiling.pitch + first_column + column) / WORDS;
  const u64 block_step = step * tiling.pitch / WORDS;
#pragma unroll
  for (int k = 0; k < WORDS; ++k) {
    const bool inside = row < tiling.rows && column < lines.width;
    columns[k] = cell.prepare(run.index, first_column + (inside ? column : 0));
    rows[k] = row;
    slots[k] = inside ? lines.slot(row, column) : SPARE * SIZE + threadIdx.x;
    if (++column == tiling.columns) column = 0, ++row;
  }

  // Where the vectors that this thread stores go, and which of their cells a whole tile has.
  i64 offsets[STORES];
  u32 whole_masks[STORES];
#pragma unroll
  for (int s = 0; s < STORES; ++s) {
    offsets[s] = lines.offset(threadIdx.x + s * THREADS);
    whole_masks[s] = lines.mask(threadIdx.x + s * THREADS, 0, tiling.rows);
  }
  T* corner = out.data + (top * out.row_stride + first_column * out.column_stride);

#pragma unroll 1
  for (; top < run.end_row; top += step, block += block_step, corner += step * out.row_stride) {
    const int low = int(max(run.first_row - top, i64(0)));
    const int high = int(min(run.end_row - top, i64(tiling.rows)));
    u32 words[WORDS];
    philox(key, run.class_index, block, words);
#pragma unroll
    for (int k = 0; k < WORDS; ++k) {
      const i64 row_inside = top + min(max(rows[k], low), high - 1);
      tile_cells[slots[k]] = cell.value(columns[k], row_inside, words, k);
    }
    __syncthreads();
    if (low == 0 && high == tiling.rows) {
#pragma unroll
      for (int s = 0; s < STORES; ++s) {
        store(corner + offsets[s], tile + Lines<T>::spread(threadIdx.x + s * THREADS), whole_masks[s]);
      }
    } else {
#pragma unroll 1
      for (int vector = threadIdx.x; vector < MOST_VECTORS; vector += THREADS) {
        store(corner + lines.offset(vector), tile + Lines<T>::spread(vector), lines.mask(vector, low, high));
      }
    }
    __syncthreads();
  }
}
