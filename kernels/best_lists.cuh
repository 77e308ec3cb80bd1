// A query's best points so far, as a sorted list in global memory that one warp keeps.
// Every lane of the warp must make each call, with the same list. Include matrix.cuh first.

constexpr u32 NO_POINT = 0xFFFFFFFFu;

template <class T>
struct alignas(2 * sizeof(T)) Entry {
  T score;
  u32 point;

  static __device__ __forceinline__ Entry worst() { return {infinity<T>(), NO_POINT}; }

  __device__ __forceinline__ bool operator<(const Entry& other) const {
    return score < other.score || (score == other.score && point < other.point);
  }
};

// The entry must beat the last one, which drops out. Returns the new last one.
template <class T>
__device__ __forceinline__ Entry<T> insert(Entry<T>* list, int length, Entry<T> entry) {
  Entry<T> last = list[max(length - 2, 0)];
  if (length == 1 || last < entry) last = entry;
#pragma unroll 1
  for (int end = length; end > 0; end -= WARP) {
    const int place = end - 1 - int(threadIdx.x % WARP);
    const Entry<T> own = list[max(place, 0)], before = list[max(place - 1, 0)];
    const bool moves = place >= 0 && entry < own;
    __syncwarp();
    if (moves) list[place] = place > 0 && entry < before ? before : entry;
    __syncwarp();
    if (!__all_sync(ALL_LANES, moves)) break;
  }
  return last;
}

// Each lane offers N entries. The best go in first, so that however the entries are ordered, none
// is inserted only to be pushed out by another of them. Takes and returns the list's last entry.
template <class T, int N>
__device__ __forceinline__ Entry<T> offer(Entry<T>* list, int length, Entry<T> last,
                                          Entry<T> (&entries)[N]) {
#pragma unroll 1
  while (true) {
    Entry<T> best = entries[0];
#pragma unroll
    for (int i = 1; i < N; ++i) {
      if (entries[i] < best) best = entries[i];
    }
    if (!__any_sync(ALL_LANES, best < last)) return last;
#pragma unroll
    for (int across = WARP / 2; across; across /= 2) {
      const Entry<T> other = {__shfl_xor_sync(ALL_LANES, best.score, across),
                              __shfl_xor_sync(ALL_LANES, best.point, across)};
      if (other < best) best = other;
    }
    last = insert(list, length, best);
#pragma unroll
    for (int i = 0; i < N; ++i) {
      if (entries[i].point == best.point) entries[i] = Entry<T>::worst();
    }
  }
}
