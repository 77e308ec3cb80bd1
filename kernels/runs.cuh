// One launch serves many classes. Their rows stand class by class, and the host gives each class's
// run of rows its own blocks (gpusmote/backends/cuda/runs.py).
#include "matrix.cuh"

struct Run {
  i64 first_row, end_row;  // in the matrix
  i64 start;               // the number of its first row among the class's new rows
  u32 class_index;         // among all classes: part of the random counter
  u32 index;               // among the runs: picks the class's parameters
  u32 first_block, blocks;
};

struct Runs {
  Run only;  // a single run travels as an argument, which saves an upload
  const Run* several;
  i64 count;

  __device__ __forceinline__ Run of_this_block() const {
    if (count == 1) return only;
    int found = 0;
    for (int candidates = int(count); candidates > 1; candidates -= candidates / 2) {
      if (blockIdx.x >= several[found + candidates / 2].first_block) found += candidates / 2;
    }
    return several[found];
  }
};
