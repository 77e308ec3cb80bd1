// Philox4x64-10, bit-equal to numpy.random.Philox, and the steps from its bits to numbers.
// gpusmote/core/random.py defines which word belongs to which cell.
#include "runs.cuh"

constexpr int WORDS = 8;  // 32-bit words per Philox block
constexpr int ROUNDS = 10;

// The host expands the key for each round, so the kernel reads keys straight from constant memory.
struct Key {
  u64 round_keys[ROUNDS][2];
  u64 purpose;
};

__device__ __forceinline__ void philox(const Key& key, u64 class_index, u64 block, u32 (&words)[WORDS]) {
  u64 counter[4] = {block + 1, class_index, key.purpose, 0};  // NumPy counts, then draws
#pragma unroll
  for (int round = 0; round < ROUNDS; ++round) {
    const unsigned __int128 first = (unsigned __int128)0xD2E7470EE14C6C93ull * counter[0];
    const unsigned __int128 second = (unsigned __int128)0xCA5A826395121157ull * counter[2];
    counter[0] = u64(second >> 64) ^ counter[1] ^ key.round_keys[round][0];
    counter[1] = u64(second);
    counter[2] = u64(first >> 64) ^ counter[3] ^ key.round_keys[round][1];
    counter[3] = u64(first);
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    words[2 * i] = u32(counter[i]);
    words[2 * i + 1] = u32(counter[i] >> 32);
  }
}

// The top bit of a word is its sign: set means below the mode.
__device__ __forceinline__ bool is_downward(u32 word) { return int(word) < 0; }

// The other bits are its gap in [0, 1): all 31 as a double, the leading 24 as a float.
template <class T>
__device__ __forceinline__ T gap_of(u32 word) {
  return T(int(word & (sizeof(T) == 4 ? 0x7FFFFF80u : 0x7FFFFFFFu))) * T(0x1p-31);
}

// Box-Muller: words 2k and 2k + 1 give the standard normals of the same two cells.
__device__ __forceinline__ float normal_of(const u32 (&words)[WORDS], int cell) {
  const float radius = sqrtf(-2.0f * logf(1.0f - gap_of<float>(words[cell & ~1])));
  float sine, cosine;
  sincospif(2.0f * gap_of<float>(words[cell | 1]), &sine, &cosine);
  return radius * (cell & 1 ? sine : cosine);
}
