// Types that every kernel shares. NVRTC has no <cstdint>.
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

constexpr int THREADS = 256;  // per block, in every kernel
constexpr int WARP = 32;
constexpr u32 ALL_LANES = 0xFFFFFFFFu;

// A 2-D view with strides in elements. Indices are 64-bit: outputs pass 2**31 cells.
template <class T>
struct Matrix {
  T* data;
  i64 rows, columns, row_stride, column_stride;

  __device__ __forceinline__ T& operator()(i64 row, i64 column) const {
    return data[row * row_stride + column * column_stride];
  }
};

// Sixteen aligned bytes: the widest load or store that one thread can issue.
template <class T>
struct alignas(16) Vector {
  static constexpr int SIZE = 16 / sizeof(T);
  T item[SIZE];
};

template <class T>
__device__ __forceinline__ bool is_missing(T value) {
  return value != value;
}

template <class T>
__device__ __forceinline__ T infinity() {
  return T(__uint_as_float(0x7F800000u));
}
