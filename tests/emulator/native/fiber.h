// A stack that can be left and resumed.
//
// ucontext starts a fiber, once. Later switches use GCC's builtin setjmp, which is portable across
// architectures and, unlike swapcontext, makes no system call.
#pragma once

#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

// Null unless the process has ASan.
extern "C" __attribute__((weak)) void __asan_unpoison_memory_region(const volatile void*, size_t);

namespace emulator {

class Fiber {
 public:
  // Suspends this fiber and continues `next`, which begins at `entry` if it has not run yet.
  __attribute__((noinline)) void switch_to(Fiber& next, void (*entry)() = nullptr) {
    started_ = true;
    if (__builtin_setjmp(resume_point_)) return;
    if (!next.started_) next.start(entry);
    next.resume();
  }

  // Drops whatever was running, so that the next switch starts afresh on the same stack.
  void abandon() {
    started_ = false;
    if (stack_ && __asan_unpoison_memory_region) __asan_unpoison_memory_region(stack_, STACK_BYTES);
  }

 private:
  static constexpr size_t STACK_BYTES = 256 << 10;
  static constexpr size_t GUARD_BYTES = 64 << 10;

  // The builtin longjmp may not be in the same function as the setjmp.
  __attribute__((noinline)) void resume() { __builtin_longjmp(resume_point_, 1); }

  __attribute__((noinline)) void start(void (*entry)()) {
    if (!stack_) allocate_stack();
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = stack_;
    context.uc_stack.ss_size = STACK_BYTES - next_stagger();
    makecontext(&context, entry, 0);
    setcontext(&context);
  }

  void allocate_stack() {
    void* region =
        mmap(nullptr, GUARD_BYTES + STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (region == MAP_FAILED) abort();
    stack_ = static_cast<char*>(region) + GUARD_BYTES;
    if (mprotect(stack_, STACK_BYTES, PROT_READ | PROT_WRITE)) abort();
  }

  // Stacks that all began at a page boundary would compete for the same few cache sets.
  static size_t next_stagger() {
    static size_t count = 0;
    return count++ % 64 * 320;
  }

  void* resume_point_[5];
  char* stack_ = nullptr;
  bool started_ = false;
};

}  // namespace emulator
