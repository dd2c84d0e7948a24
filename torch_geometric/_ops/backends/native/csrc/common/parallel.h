// The one way in which kernels use threads, and stop at Ctrl-C.
#pragma once

#include <algorithm>
#include <atomic>
#include <thread>

#include "abi.h"

namespace pyg {

// Functions of the interpreter, which this library does not link.
struct Python {
  void* (*release_gil)();
  void (*acquire_gil)(void* state);
  int (*check_signals)();
};
inline std::atomic<const Python*> python{nullptr};

// `GOMP_parallel` of the OpenMP runtime that PyTorch has loaded, or null.
using StartTeam = void (*)(void (*)(void*), void*, unsigned, unsigned);
inline std::atomic<StartTeam> start_team{nullptr};

// One call from Python.
struct Job {
  std::thread::id caller = std::this_thread::get_id();
  void* python_state = nullptr;
  bool takes_signals = false;
  int64_t work = 0;       // Since the clock was read, which can be slow.
  bool is_long = false;   // Whether its kernel polls.
  int64_t last_poll = 0;  // In milliseconds, or zero before the first.
  std::atomic<bool> is_interrupted{false};
};
extern thread_local Job* current_job;

// Throws if the user has pressed Ctrl-C. It lets Python's signal handlers run,
// so only a kernel that keeps no state between calls may use it. `work` is a
// bound on the values that it reads before it polls again.
void poll_signals(int64_t work);

// A thread must have enough values to pay for its start.
inline int64_t threads_for(int64_t rows, int64_t width, int64_t num_threads) {
  int64_t values = int64_t(1) << (start_team ? 17 : 20);
  int64_t rows_for_each = values / std::min(width + 8, values);
  return std::max<int64_t>(std::min(num_threads, rows / rows_for_each), 1);
}

// Calls `work(item, thread)` for each item below `count`. A result must not
// depend on which thread gets its item.
void for_each(int64_t count, int64_t num_threads,
              const std::function<void(int64_t, int64_t)>& work);

// One of so many nearly equal parts of the numbers below `size`.
inline Range part_of(int64_t size, int64_t part, int64_t parts) {
  return {size * part / parts, size * (part + 1) / parts};
}

// Calls `work(own)` once for each thread, with the rows that it alone writes.
template <class Work>
void share_rows(int64_t size, int64_t num_threads, Work work) {
  for_each(num_threads, num_threads, [&](int64_t part, int64_t) {
    work(part_of(size, part, num_threads));
  });
}

}  // namespace pyg
