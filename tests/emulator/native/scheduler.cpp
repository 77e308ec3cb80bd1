// Runs a grid on one CPU thread: block after block, with a fiber for each live CUDA thread.
//
// The schedule is legal but hostile. Each warp runs as far as it can before the next one starts,
// and the direction flips from block to block, so code that lacks a barrier reads stale data.
#include "scheduler.h"

#include <stdio.h>
#include <string.h>

#include "fiber.h"

namespace emulator {

Index3 thread_index, block_index, block_size, grid_size;
int lane;

namespace {

constexpr int MAX_THREADS = 1024;
// Huge when read as a float or as an integer of any width, so that it cannot hide in a sum.
constexpr int JUNK_BYTE = 0xD7;

enum class State { runnable, at_warp_primitive, at_barrier, exited };

struct Thread {
  State state;
  Index3 index;
  Fiber* fiber;
  int barrier_site;
  WarpPrimitive primitive;
  unsigned mask;
  Word offered;
};

const Launch* launch;
Thread threads[MAX_THREADS];
int n_threads;
Thread* current;

Fiber scheduler;
Fiber fibers[MAX_THREADS];
// A stack, so that a kernel with no barriers keeps reusing one warm fiber.
Fiber* idle_fibers[MAX_THREADS];
int n_idle_fibers;

// One warp runs at a time, and its lanes read this before it is next written.
Word exchanged[WARP_SIZE];

char failure[256];

bool failed() { return failure[0] != '\0'; }

void report(const Thread& thread, const char* reason) {
  snprintf(failure, sizeof failure, "%s (block %u,%u,%u, thread %u,%u,%u)", reason, block_index.x,
           block_index.y, block_index.z, thread.index.x, thread.index.y, thread.index.z);
}

void suspend(State state) {
  current->state = state;
  current->fiber->switch_to(scheduler);
}

void serve_threads() {
  for (;;) {
    launch->kernel(launch->arguments);
    idle_fibers[n_idle_fibers++] = current->fiber;
    suspend(State::exited);
  }
}

void reset_fibers() {
  n_idle_fibers = 0;
  for (Fiber& fiber : fibers) {
    fiber.abandon();
    idle_fibers[n_idle_fibers++] = &fiber;
  }
}

void resume(Thread& thread) {
  if (!thread.fiber) thread.fiber = idle_fibers[--n_idle_fibers];
  current = &thread;
  thread_index = thread.index;
  lane = (&thread - threads) % WARP_SIZE;
  scheduler.switch_to(*thread.fiber, serve_threads);
}

unsigned lanes_waiting_with(const Thread& thread, const Thread* warp, int n_lanes) {
  unsigned lanes = 0;
  for (int i = 0; i < n_lanes; ++i) {
    const Thread& other = warp[i];
    if (other.state == State::at_warp_primitive && other.primitive == thread.primitive &&
        other.mask == thread.mask)
      lanes |= 1u << i;
  }
  return lanes;
}

// Completes each primitive whose lanes have all arrived. Returns whether there was one.
bool release_lanes(Thread* warp, int n_lanes) {
  bool released = false;
  const Thread* stuck = nullptr;
  for (Thread* thread = warp; thread < warp + n_lanes; ++thread) {
    if (thread->state != State::at_warp_primitive) continue;
    if (lanes_waiting_with(*thread, warp, n_lanes) != thread->mask) {
      stuck = thread;
      continue;
    }
    for (int i = 0; i < n_lanes; ++i) {
      if (!(thread->mask >> i & 1)) continue;
      exchanged[i] = warp[i].offered;
      warp[i].state = State::runnable;
    }
    released = true;
  }
  if (stuck && !released) report(*stuck, "a warp primitive names an absent lane");
  return released;
}

void run_warp(int first_thread, bool reverse) {
  Thread* warp = threads + first_thread;
  const int n_lanes = n_threads - first_thread < WARP_SIZE ? n_threads - first_thread : WARP_SIZE;
  do {
    for (int i = 0; i < n_lanes && !failed(); ++i) {
      Thread& thread = warp[reverse ? n_lanes - 1 - i : i];
      if (thread.state == State::runnable) resume(thread);
    }
  } while (!failed() && release_lanes(warp, n_lanes));
}

// Called when every thread has exited or is at a barrier. Returns whether the block goes on.
bool release_block() {
  const State state = threads[0].state;
  for (int i = 0; i < n_threads; ++i) {
    Thread& thread = threads[i];
    if (thread.state != state ||
        (state == State::at_barrier && thread.barrier_site != threads[0].barrier_site)) {
      report(thread, "divergent barrier: not all threads reach the same __syncthreads()");
      return false;
    }
    thread.state = State::runnable;
  }
  return state == State::at_barrier;
}

void run_block(bool reverse) {
  for (int i = 0; i < launch->n_shared_variables; ++i)
    memset(launch->shared_variables[i].start, JUNK_BYTE, launch->shared_variables[i].size);
  for (int i = 0; i < n_threads; ++i) {
    threads[i].state = State::runnable;
    threads[i].fiber = nullptr;
  }
  const int n_warps = (n_threads + WARP_SIZE - 1) / WARP_SIZE;
  do {
    for (int i = 0; i < n_warps && !failed(); ++i)
      run_warp((reverse ? n_warps - 1 - i : i) * WARP_SIZE, reverse);
  } while (!failed() && release_block());
}

Word volume(Index3 shape) { return Word(shape.x) * shape.y * shape.z; }

Index3 unravel(Word position, Index3 shape) {
  return {unsigned(position % shape.x), unsigned(position / shape.x % shape.y),
          unsigned(position / shape.x / shape.y)};
}

}  // namespace

void block_barrier(int site) {
  current->barrier_site = site;
  suspend(State::at_barrier);
}

const Word* warp_exchange(WarpPrimitive primitive, unsigned mask, Word value) {
  if (!(mask >> lane & 1)) fail("a lane calls a warp primitive whose mask leaves it out");
  current->primitive = primitive;
  current->mask = mask;
  current->offered = value;
  suspend(State::at_warp_primitive);
  return exchanged;
}

void fail(const char* reason) {
  report(*current, reason);
  suspend(State::exited);
}

const char* emulator_launch(const Launch* requested) {
  if (!launch || failed()) reset_fibers();
  launch = requested;
  failure[0] = '\0';
  grid_size = launch->grid;
  block_size = launch->block;
  n_threads = volume(block_size);
  for (int i = 0; i < n_threads; ++i) threads[i].index = unravel(i, block_size);

  const Word n_blocks = volume(grid_size);
  for (Word i = 0; i < n_blocks && !failed(); ++i) {
    const Word block = launch->reverse ? n_blocks - 1 - i : i;
    block_index = unravel(block, grid_size);
    run_block(launch->reverse != (block % 2 == 1));
  }
  return failed() ? failure : nullptr;
}

}  // namespace emulator
