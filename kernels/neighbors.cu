// Exact k nearest (or farthest) points, with distances and selection fused.
//
// A block owns a tile of queries and streams its share of the points through shared memory. Each
// thread holds a square of distances in registers, so one 16-byte shared load feeds 32 of them
// (Euclidean, float). Distances are sums of direct differences, which stay right far from the
// origin. They are only compared with each query's current k-th best, and never stored: the rare
// one that beats it is inserted into the query's sorted list.
#include "panels.cuh"

// Insert into a list sorted by score, then index. The last entry drops out.
template <class T>
__device__ __forceinline__ void insert(T* scores, i64* indices, int k, T score, i64 index) {
  int place = k;
#pragma unroll 1
  for (; place > 0; --place) {
    const T other = scores[place - 1];
    if (other < score || (other == score && indices[place - 1] < index)) break;
    if (place < k) scores[place] = other, indices[place] = indices[place - 1];
  }
  if (place < k) scores[place] = score, indices[place] = index;
}

// The points are cut into `splits` shares, so that few queries still fill the GPU. Row
// query * splits + split of `scores` (all infinity at first) and `indices` is that share's list.
// A score is the squared distance (see Metric in backends/records.py) times `sign`.
template <class T, bool EUCLIDEAN>
__global__ void __launch_bounds__(THREADS, EUCLIDEAN || sizeof(T) == 4 ? 2 : 1)
nearest(Matrix<const T> queries, Matrix<const T> points, int splits, i64 split_points, int group,
        int n_codes, T mismatch, T sign, int k, T* scores, i64* indices) {
  constexpr int OWNED = EUCLIDEAN && sizeof(T) == 4 ? 8 : 4;
  using S = Panels<T, OWNED>;
  __shared__ typename S::Panel query_panel, point_panel;
  __shared__ T limits[S::TILE], staged[OWNED][THREADS];
  const int query_lane = threadIdx.x / SIDE, point_lane = threadIdx.x % SIDE;
  const int split = blockIdx.x % splits, width = int(points.columns);
  const i64 first_query = i64(blockIdx.x / splits) * S::TILE;
  const i64 first_point = split * split_points;
  const int n_points = int(max(min(points.rows - first_point, split_points), i64(0)));
  if (threadIdx.x < S::TILE) {
    limits[threadIdx.x] = first_query + threadIdx.x < queries.rows ? infinity<T>() : -infinity<T>();
  }

#pragma unroll 1
  for (int done = 0; done < n_points; done += S::TILE) {
    T sums[OWNED][OWNED] = {}, group_sums[OWNED][OWNED] = {};
    int left_in_group = group;
#pragma unroll 1
    for (int first_column = 0; first_column < width; first_column += DEPTH) {
      __syncthreads();
      S::load(query_panel, queries, first_query, first_column);
      S::load(point_panel, points, first_point + done, first_column);
      __syncthreads();
#pragma unroll 1
      for (int depth = 0; depth < min(DEPTH, width - first_column); ++depth) {
        T query[OWNED], point[OWNED];
        S::read(query, query_panel, depth, query_lane);
        S::read(point, point_panel, depth, point_lane);
        const bool is_code = first_column + depth >= width - n_codes;
        const bool ends_group = --left_in_group == 0;
        if (ends_group) left_in_group = group;
#pragma unroll
        for (int pair = 0; pair < OWNED * OWNED; ++pair) {
          const T difference = query[pair / OWNED] - point[pair % OWNED];
          T& sum = sums[pair / OWNED][pair % OWNED];
          T& group_sum = group_sums[pair / OWNED][pair % OWNED];
          if (EUCLIDEAN) {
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

    // Later tiles hold higher indices, so a score must beat the limit outright.
#pragma unroll
    for (int i = 0; i < OWNED; ++i) {
      const int query = S::row(query_lane, i);
      T best = infinity<T>();
#pragma unroll
      for (int j = 0; j < OWNED; ++j) best = fmin(best, sign * sums[i][j]);
      const u32 hits = __ballot_sync(ALL_LANES, best < limits[query]);
      if (!hits) continue;
#pragma unroll
      for (int j = 0; j < OWNED; ++j) staged[j][threadIdx.x] = sign * sums[i][j];
      __syncwarp();
      u32 lanes = hits >> threadIdx.x % WARP & (1u << SIDE) - 1;
      if (point_lane == 0 && lanes) {
        const i64 list = ((first_query + query) * splits + split) * k;
#pragma unroll 1
        for (; lanes; lanes &= lanes - 1) {
          const int lane = __ffs(lanes) - 1;
#pragma unroll 1
          for (int j = 0; j < OWNED; ++j) {
            const T score = staged[j][threadIdx.x + lane];
            const int place = done + S::row(lane, j);
            if (score > limits[query] || place >= n_points) continue;
            insert(scores + list, indices + list, k, score, first_point + place);
            limits[query] = scores[list + k - 1];
          }
        }
      }
      __syncwarp();
    }
  }
}
