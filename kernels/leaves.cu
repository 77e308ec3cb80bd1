// LeafSMOTE's two hot steps: projecting rows to split them, and neighbours within a leaf.
// Both see the rows as equal runs: run i of n starts at row rows * i / n.
#include "panels.cuh"

constexpr int LANES_PER_ROW = 8;
constexpr int LEAF = 64;

// The order of the rows that a level's sorted keys give. Before the first level there are no runs.
struct Sorted {
  const i64 *order, *keys;  // the order that the keys were made from
  i64 n_rows, n_runs;
  int shift;

  __device__ __forceinline__ i64 operator[](i64 place) const {
    if (n_runs == 0) return place;
    const i64 key = keys[place];
    return order[(n_rows * (key >> shift >> 32) >> __popcll(n_runs - 1)) + (key & ((1ll << shift) - 1))];
  }
};

// Projects each row on the line through the two rows that its run's draws pick. Its key packs
// (run, height, place in the run), the last in `shift` bits, so one sort serves every run. It also
// unpacks the level before, which had half as many runs, into `order`.
// Eight lanes share a row, so each load takes a whole 32-byte sector however the rows are shuffled.
template <class T>
__global__ void __launch_bounds__(THREADS)
run_keys(Matrix<const T> points, const i64* last_order, const i64* last_keys, int last_shift,
         Matrix<const double> draws, int shift, i64* order, i64* keys) {
  const Sorted sorted{last_order, last_keys, points.rows, draws.rows / 2, last_shift};
  const i64 slot = (i64(blockIdx.x) * THREADS + threadIdx.x) / LANES_PER_ROW;
  const i64 place = min(slot, points.rows - 1);  // every lane must reach the shuffles
  const int lane = threadIdx.x % LANES_PER_ROW;
  const i64 run = ((place + 1) * draws.rows - 1) / points.rows, first = points.rows * run / draws.rows;
  const double shortest = double(points.rows / draws.rows);
  const i64 row = sorted[place];
  const i64 head = sorted[first + i64(draws(run, 0) * shortest)];
  const i64 tail = sorted[first + i64(draws(run, 1) * shortest)];
  T height = 0;
#pragma unroll 4
  for (i64 column = lane; column < points.columns; column += LANES_PER_ROW) {
    height = fma(points(row, column), points(head, column) - points(tail, column), height);
  }
#pragma unroll
  for (int step = LANES_PER_ROW / 2; step > 0; step /= 2) {
    height += __shfl_xor_sync(ALL_LANES, height, step);
  }
  if (slot == place && lane == 0) {
    const u32 bits = __float_as_uint(height), in_order = int(bits) < 0 ? ~bits : bits | 1u << 31;
    keys[place] = (run << 32 | in_order) << shift | (place - first);
    order[place] = row;
  }
}

template <class T>
__global__ void __launch_bounds__(THREADS)
unpack_order(const i64* last_order, const i64* last_keys, int last_shift, i64 n_rows, i64 n_runs,
             T* order) {
  const i64 place = i64(blockIdx.x) * THREADS + threadIdx.x;
  if (place < n_rows) order[place] = Sorted{last_order, last_keys, n_rows, n_runs, last_shift}[place];
}

// A block takes one leaf, and each thread a 4 x 4 square of its distances. A distance with its low
// six bits replaced by the neighbour's number is a unique key, so a neighbour's rank is just the
// count of smaller keys. The points stand in `order`, and `found` numbers rows as they were before.
template <class T, class Row>
__global__ void __launch_bounds__(THREADS)
nearest_in_leaves(Matrix<const T> points, const i64* order, Matrix<Row> found) {
  constexpr int OWNED = LEAF / SIDE;
  using S = Panels<T, OWNED>;
  __shared__ typename S::Panel panel;
  __shared__ u32 keys[LEAF][LEAF + 1];
  const int query_lane = threadIdx.x / SIDE, point_lane = threadIdx.x % SIDE;
  const i64 first = points.rows * blockIdx.x / gridDim.x;
  const int size = int(points.rows * (blockIdx.x + 1) / gridDim.x - first);

  T sums[OWNED][OWNED] = {};
  for (int first_column = 0; first_column < points.columns; first_column += DEPTH) {
    __syncthreads();
    S::load(panel, points, first, first_column);
    __syncthreads();
    for (int depth = 0; depth < min(DEPTH, int(points.columns) - first_column); ++depth) {
      T query[OWNED], point[OWNED];
      S::read(query, panel, depth, query_lane);
      S::read(point, panel, depth, point_lane);
#pragma unroll
      for (int pair = 0; pair < OWNED * OWNED; ++pair) {
        const T difference = query[pair / OWNED] - point[pair % OWNED];
        T& sum = sums[pair / OWNED][pair % OWNED];
        sum = fma(difference, difference, sum);
      }
    }
  }

#pragma unroll
  for (int pair = 0; pair < OWNED * OWNED; ++pair) {
    const int query = S::row(query_lane, pair / OWNED), point = S::row(point_lane, pair % OWNED);
    const u32 bits = __float_as_uint(sums[pair / OWNED][pair % OWNED]);
    keys[query][point] = point == query ? ~0u : (bits & ~u32(LEAF - 1)) | point;
  }
  __syncthreads();
  for (int pair = threadIdx.x; pair < size * LEAF; pair += THREADS) {
    const int query = pair / LEAF, point = pair % LEAF;
    if (point >= size) continue;
    int rank = 0;
    for (int other = 0; other < size; ++other) rank += keys[query][other] < keys[query][point];
    if (rank < found.columns) found(order[first + query], rank) = Row(order[first + point]);
  }
}
