// Counting labels and listing each class's rows, with no sort. Labels are read as plain bits, in
// coalesced order, so one instantiation per width serves every dtype.
#include "matrix.cuh"

constexpr u32 SHARED_SLOTS = 1024;
constexpr int MOST_PROBES = 32;
constexpr int LOADS_IN_FLIGHT = 4;

// An open-addressing table of capacity + 1 slots. Key 0 marks a free slot, so label 0 has the last.
template <class Count>
__device__ __forceinline__ bool add_to_table(u64* keys, Count* counts, u32 capacity, u64 key,
                                             Count amount) {
  u32 slot = capacity;
  if (key != 0) {
    slot = u32((key ^ key >> 32) * 0x9E3779B97F4A7C15ull >> 40) & (capacity - 1);
    for (int probe = 0;; slot = (slot + 1) & (capacity - 1)) {
      const u64 held = atomicCAS(keys + slot, 0ull, key);
      if (held == 0 || held == key) break;
      if (++probe == MOST_PROBES) return false;
    }
  }
  atomicAdd(counts + slot, amount);
  return true;
}

// Each block counts in shared memory, then merges into the zeroed global table. If that table is
// too small, counts go missing, and the host tries a larger one. One lane adds for all in its warp
// that hold the same label, since atomics on one address take turns.
template <class Bits>
__global__ void __launch_bounds__(THREADS)
count_labels(const Bits* labels, i64 n, u64* keys, u64* counts, u32 capacity) {
  __shared__ u64 local_keys[SHARED_SLOTS + 1];
  __shared__ u32 local_counts[SHARED_SLOTS + 1];
  for (u32 slot = threadIdx.x; slot <= SHARED_SLOTS; slot += THREADS) {
    local_keys[slot] = 0;
    local_counts[slot] = 0;
  }
  __syncthreads();
  const int lane = threadIdx.x % WARP;
  const i64 step = i64(gridDim.x) * THREADS;
  for (i64 row = i64(blockIdx.x) * THREADS + threadIdx.x; row - lane < n; row += LOADS_IN_FLIGHT * step) {
    u64 loaded[LOADS_IN_FLIGHT];
#pragma unroll
    for (int i = 0; i < LOADS_IN_FLIGHT; ++i) loaded[i] = labels[min(row + i * step, n - 1)];
#pragma unroll
    for (int i = 0; i < LOADS_IN_FLIGHT; ++i) {
      const i64 rows_left = n - (row - lane + i * step);
      if (rows_left <= 0) break;
      const u32 inside = rows_left < WARP ? (1u << rows_left) - 1 : ALL_LANES;
      const u32 peers = __match_any_sync(ALL_LANES, loaded[i]) & inside, amount = __popc(peers);
      if (lane != __ffs(peers) - 1) continue;
      if (!add_to_table(local_keys, local_counts, SHARED_SLOTS, loaded[i], amount)) {
        add_to_table(keys, counts, capacity, loaded[i], u64(amount));
      }
    }
  }
  __syncthreads();
  for (u32 slot = threadIdx.x; slot <= SHARED_SLOTS; slot += THREADS) {
    if (local_counts[slot]) {
      add_to_table(keys, counts, capacity, local_keys[slot], u64(local_counts[slot]));
    }
  }
}

// wanted holds sorted keys in row 0 and the number of each one's class in row 1.
__device__ __forceinline__ int class_of(const Matrix<const u64>& wanted, u64 key) {
  i64 found = 0;
  for (i64 candidates = wanted.columns; candidates > 1; candidates -= candidates / 2) {
    if (key >= wanted(0, found + candidates / 2)) found += candidates / 2;
  }
  return wanted(0, found) == key ? int(wanted(1, found)) : -1;
}

// In place, by one block. Each thread has a stretch of the counts.
template <class T>
__global__ void __launch_bounds__(THREADS)
running_sums(T* counts, int n) {
  __shared__ T totals[THREADS];
  const int length = (n + THREADS - 1) / THREADS, first = threadIdx.x * length;
  const int end = min(n, first + length);
  T sum = 0;
  for (int i = first; i < end; ++i) sum += counts[i];
  totals[threadIdx.x] = sum;
  __syncthreads();
  sum = 0;
  for (int other = 0; other < int(threadIdx.x); ++other) sum += totals[other];
  for (int i = first; i < end; ++i) counts[i] = sum += counts[i];
}

// A stable partition in two passes. A warp walks one chunk of rows in order, and advances its own
// cursor for each class. From zeros, the first pass leaves the counts; from their running sum, the
// second (WRITE) puts each row number in its place.
template <class Bits, bool WRITE>
__global__ void __launch_bounds__(THREADS)
select_rows(const Bits* labels, i64 n, i64 chunk_rows, Matrix<const u64> wanted,
            Matrix<u64> cursors, i64* rows) {
  const i64 chunk = (i64(blockIdx.x) * THREADS + threadIdx.x) / WARP;
  const int lane = threadIdx.x % WARP;
  const i64 end = min(n, (chunk + 1) * chunk_rows);
  for (i64 first = chunk * chunk_rows; first < end; first += LOADS_IN_FLIGHT * WARP) {
    u64 loaded[LOADS_IN_FLIGHT];
#pragma unroll
    for (int i = 0; i < LOADS_IN_FLIGHT; ++i) loaded[i] = labels[min(first + i * WARP + lane, n - 1)];
#pragma unroll
    for (int i = 0; i < LOADS_IN_FLIGHT; ++i) {
      const i64 row = first + i * WARP + lane;
      const int found = row < end ? class_of(wanted, loaded[i]) : -1;
      const u32 peers = __match_any_sync(ALL_LANES, found);
      const int leader = __ffs(peers) - 1;
      u64 place = 0;
      if (found >= 0 && lane == leader) place = atomicAdd(&cursors(found, chunk), u64(__popc(peers)));
      if (WRITE) {
        place = __shfl_sync(ALL_LANES, place, leader) + __popc(peers & ((1u << lane) - 1));
        if (found >= 0) rows[place] = row;
      }
    }
  }
}
