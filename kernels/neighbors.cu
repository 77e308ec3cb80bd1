// Exact k nearest (or farthest) points, with distances and selection fused.
//
// A block owns a tile of queries and streams its split of the points through shared memory. Each
// thread holds a square of scores in registers. They are only compared with the last of each
// query's list, and never stored: the rare one that beats it is inserted.
//
// A score is the squared distance (see Metric in backends/records.py) times `sign`, summed from
// direct differences, which stay right far from the origin. That takes two instructions per pair
// and column, and a lower bound from a dot product takes one. So a search may first list the few
// lowest bounds and score only those. A query whose k-th score is below the last of its bounds is
// settled, since no other point can match it. The rest are searched again by differences.
#include "panels.cuh"
#include "best_lists.cuh"

constexpr int ANY_METRIC = 0, EUCLIDEAN = 1, EUCLIDEAN_BOUNDS = 2;  // what a kernel's lists hold

template <class T, int FORM>
using SearchPanels = Panels<T, FORM != ANY_METRIC && sizeof(T) == 4 ? 8 : 4>;

// A row's part in the bound: part(a) + part(b) - 2 sign a.b <= score, for centred rows a and b.
//
// With w columns, unit roundoff u and N = |a|^2 + |b|^2, the errors are at most 4 u N from
// centring, w u N in the norms, w u N in the product, 5 u N in joining these, and 2 (w + 2) u N in
// the score itself. That is (4 w + 13) u N, and (6 w + 32) u N covers the higher orders while
// w u < 1/16. Underflow costs each of the 5 w + 13 operations at most the smallest normal number.
template <class T>
__device__ __forceinline__ T part_of_bound(T squared_norm, int width, T sign) {
  constexpr T TWO_U = sizeof(T) == 4 ? T(0x1p-23) : T(0x1p-52);
  constexpr T SMALLEST = T(sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022);
  return sign * squared_norm - T(3 * width + 16) * fma(TWO_U, squared_norm, SMALLEST);
}

// The queries of a launch: all, or only the unsettled. unsettled[0] counts those that follow it.
// The fewer they are, the more splits the points are cut into, so that they still fill the GPU.
struct Asked {
  const u32* chosen;
  int count, splits;

  __device__ __forceinline__ Asked(i64 n_queries, const u32* unsettled, int only_unsettled,
                                   int tile, int blocks, int most_splits)
      : chosen(only_unsettled ? unsettled + 1 : nullptr),
        count(only_unsettled ? int(unsettled[0]) : int(n_queries)),
        splits(min(most_splits, blocks / max(1, (count + tile - 1) / tile))) {}

  __device__ __forceinline__ i64 row(int query) const { return chosen ? chosen[query] : query; }
};

// Writes a list for each query and split: `length` entries at (query * splits + split) * length.
// Tiles of points are visited `tile_step` apart, so that sorted rows do not draw ever nearer.
template <class T, int FORM>
__global__ void __launch_bounds__(THREADS, FORM != ANY_METRIC || sizeof(T) == 4 ? 2 : 1)
nearest(Matrix<const T> queries, Matrix<const T> points, u32* unsettled, int only_unsettled,
        int most_splits, T sign, int length, T* lists, int tile_step, int group, int n_codes,
        T mismatch) {
  using S = SearchPanels<T, FORM>;
  constexpr int TILE = S::TILE, OWNED = TILE / SIDE;
  constexpr bool IS_BOUND = FORM == EUCLIDEAN_BOUNDS;
  __shared__ typename S::Panel panels[2];  // of queries, then of points, as are the parts
  __shared__ T parts[2 * TILE], staged[THREADS / SIDE][TILE];
  __shared__ Entry<T> lasts[TILE];
  __shared__ i64 query_offsets[TILE];
  if (IS_BOUND && blockIdx.x == 0 && threadIdx.x == 0) unsettled[0] = 0;

  const Asked asked(queries.rows, unsettled, only_unsettled, TILE, gridDim.x, most_splits);
  const int query_lane = threadIdx.x / SIDE, point_lane = threadIdx.x % SIDE;
  const int split = blockIdx.x % asked.splits, first_query = blockIdx.x / asked.splits * TILE;
  const int n_queries = min(asked.count - first_query, TILE), width = int(points.columns);
  if (n_queries <= 0) return;
  const auto list_of = [&](int query) {
    const i64 list = i64(first_query + query) * asked.splits + split;
    return reinterpret_cast<Entry<T>*>(lists) + list * length;
  };
  for (int place = threadIdx.x; place < n_queries * length; place += THREADS) {
    list_of(place / length)[place % length] = Entry<T>::worst();
  }
  if (const int query = threadIdx.x; query < TILE) {  // spare rows repeat queries and accept nothing
    query_offsets[query] = asked.row(first_query + query % n_queries) * queries.row_stride;
    lasts[query] = query < n_queries ? Entry<T>::worst() : Entry<T>{-infinity<T>(), 0};
  }

  const int n_tiles = int((points.rows + TILE - 1) / TILE);
  const int first_visit = int(i64(n_tiles) * split / asked.splits);
  int visits_left = int(i64(n_tiles) * (split + 1) / asked.splits) - first_visit;
  int tile = int(i64(first_visit) * tile_step % n_tiles);
#pragma unroll 1
  for (; visits_left; --visits_left, tile += tile_step - (tile + tile_step < n_tiles ? 0 : n_tiles)) {
    const u32 first_point = u32(tile) * TILE;
    T sums[OWNED][OWNED] = {}, group_sums[OWNED][OWNED] = {}, squared_norm = 0;
    int left_in_group = group;
#pragma unroll 1
    for (int first_column = 0; first_column < width; first_column += DEPTH) {
      __syncthreads();
      const T centre = S::template gather<IS_BOUND>(panels[0], queries, query_offsets, first_column);
      S::load(panels[1], points, first_point, first_column, centre);
      __syncthreads();
      if (IS_BOUND && threadIdx.x < 2 * TILE) {
        squared_norm = S::add_squares(squared_norm, panels[threadIdx.x / TILE], threadIdx.x % TILE);
      }
      constexpr int AT_ONCE = IS_BOUND ? 2 : 1;  // a column past the last holds zeros
#pragma unroll 1
      for (int done = 0; done < min(DEPTH, width - first_column); done += AT_ONCE) {
#pragma unroll
        for (int more = 0; more < AT_ONCE; ++more) {
          T query[OWNED], point[OWNED];
          S::read(query, panels[0], done + more, query_lane);
          S::read(point, panels[1], done + more, point_lane);
          const bool is_code = first_column + done >= width - n_codes;
          const bool ends_group = --left_in_group == 0;
          if (ends_group) left_in_group = group;
#pragma unroll
          for (int pair = 0; pair < OWNED * OWNED; ++pair) {
            const int i = pair / OWNED, j = pair % OWNED;
            const T difference = query[i] - point[j];
            T &sum = sums[i][j], &group_sum = group_sums[i][j];
            if (IS_BOUND) {
              sum = fma(query[i], point[j], sum);
            } else if (FORM == EUCLIDEAN) {
              sum = fma(difference, difference, sum);
            } else if (is_code) {
              sum += difference != 0 ? mismatch : T(0);
            } else {
              group_sum += fabs(difference);
              if (ends_group) sum = fma(group_sum, group_sum, sum), group_sum = 0;
            }
          }
        }
      }
    }

    if (IS_BOUND) {
      if (threadIdx.x < 2 * TILE) parts[threadIdx.x] = part_of_bound(squared_norm, width, sign);
      __syncthreads();
    }
#pragma unroll
    for (int pair = 0; pair < OWNED * OWNED; ++pair) {
      T& sum = sums[pair / OWNED][pair % OWNED];
      const int point = S::row(point_lane, pair % OWNED);
      sum = IS_BOUND ? fma(-2 * sign, sum, parts[TILE + point]) : sign * sum;
    }

#pragma unroll
    for (int i = 0; i < OWNED; ++i) {
      const auto score = [&](T sum) { return IS_BOUND ? sum + parts[S::row(query_lane, i)] : sum; };
      T least = sums[i][0];
#pragma unroll
      for (int j = 1; j < OWNED; ++j) least = fmin(least, sums[i][j]);
      const Entry<T> at_best = {score(least), first_point};
      u32 hits = __ballot_sync(ALL_LANES, at_best < lasts[S::row(query_lane, i)]);
      if (!hits) continue;
#pragma unroll
      for (int j = 0; j < OWNED; ++j) staged[query_lane][S::row(point_lane, j)] = score(sums[i][j]);
      __syncwarp();
      // Each half of the warp has one query, and the whole warp serves them in turn.
#pragma unroll 1
      for (int half = query_lane & ~1; hits; ++half, hits >>= SIDE) {
        if (!(hits & (1u << SIDE) - 1)) continue;
        Entry<T> entries[TILE / WARP];
#pragma unroll
        for (int j = 0; j < TILE / WARP; ++j) {
          const u32 place = j * WARP + threadIdx.x % WARP, point = first_point + place;
          entries[j] = point < points.rows ? Entry<T>{staged[half][place], point} : Entry<T>::worst();
        }
        const int query = S::row(half, i);
        const Entry<T> last = offer(list_of(query), length, lasts[query], entries);
        __syncwarp();
        if (threadIdx.x % WARP == 0) lasts[query] = last;
      }
      __syncwarp();
    }
  }
}

// A warp merges one query's lists, which `blocks` blocks of `nearest` wrote, into its row of
// `found`. It scores a list of bounds exactly as `nearest` would have scored those points.
template <class T, int FORM>
__global__ void __launch_bounds__(THREADS, 2)
merge_nearest(Matrix<const T> queries, Matrix<const T> points, u32* unsettled, int only_unsettled,
              int most_splits, T sign, int length, T* lists, int blocks, Matrix<i64> found) {
  constexpr int TILE = SearchPanels<T, FORM>::TILE, PER_LANE = 4;
  const Asked asked(queries.rows, unsettled, only_unsettled, TILE, blocks, most_splits);
  const int query = blockIdx.x * (THREADS / WARP) + threadIdx.x / WARP, lane = threadIdx.x % WARP;
  if (query >= asked.count) return;
  const int n_entries = asked.splits * length, k = int(found.columns);
  const i64 row = asked.row(query);
  Entry<T>* list = reinterpret_cast<Entry<T>*>(lists) + i64(query) * n_entries;
  Entry<T> last = list[length - 1];
  for (int first = length; first < n_entries; first += PER_LANE * WARP) {
    Entry<T> entries[PER_LANE];
#pragma unroll
    for (int j = 0; j < PER_LANE; ++j) {
      const int place = first + j * WARP + lane;
      entries[j] = place < n_entries ? list[place] : Entry<T>::worst();
    }
    last = offer(list, length, last, entries);
  }
  // Only a NaN score leaves a place empty, and even then no caller may read outside the points.
  const auto point_at = [&](int place) { return min(i64(list[place].point), points.rows - 1); };
  if (FORM != EUCLIDEAN_BOUNDS) {
    for (int place = lane; place < k; place += WARP) found(row, place) = point_at(place);
    return;
  }

  __syncwarp();
  for (int place = lane; place < length; place += WARP) {
    const i64 point = point_at(place);
    T sum = 0;
    for (i64 column = 0; column < points.columns; ++column) {
      const T difference = queries(row, column) - points(point, column);
      sum = fma(difference, difference, sum);
    }
    list[place].score = sign * sum;
  }
  __syncwarp();
  bool is_settled = false;
  for (int place = lane; place < length; place += WARP) {
    const Entry<T> own = list[place];
    int rank = 0;
    for (int other = 0; other < length; ++other) rank += list[other] < own;
    if (rank < k) found(row, rank) = own.point;
    is_settled |= rank == k - 1 && own.score < last.score && last.point != NO_POINT;
  }
  if (!__any_sync(ALL_LANES, is_settled) && lane == 0) {
    unsettled[1 + atomicAdd(unsettled, 1u)] = u32(row);
  }
}
