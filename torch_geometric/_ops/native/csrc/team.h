// The threads of the layers' kernels, which run between PyTorch's operations.
//
// After each of those, PyTorch's threads spin for a while on the cores that
// new threads would need. So these kernels borrow them, where that can be done.
#pragma once

#include <mutex>

#include "parallel.h"

namespace pyg {

// `GOMP_parallel` of the OpenMP runtime that PyTorch has loaded, or null.
using StartTeam = void (*)(void (*)(void*), void*, unsigned, unsigned);
inline std::atomic<StartTeam> start_team{nullptr};

// A thread must have enough values to pay for its start.
inline int64_t threads_for(int64_t rows, int64_t width, int64_t num_threads) {
  int64_t values = int64_t(1) << (start_team ? 17 : 20);
  int64_t rows_for_each = values / std::min(width + 8, values);
  return std::max<int64_t>(std::min(num_threads, rows / rows_for_each), 1);
}

// As `for_each`, with `work(item)`.
inline void share(int64_t count, int64_t num_threads,
                  const std::function<void(int64_t)>& work) {
  StartTeam start = start_team;
  if (start == nullptr || std::min(num_threads, count) <= 1) {
    return for_each(count, num_threads, [&](int64_t i, int64_t) { work(i); });
  }

  std::atomic<int64_t> next{0}, joined{0};
  std::exception_ptr error;
  std::mutex lock;
  auto run = [&] {
    if (joined++ >= num_threads) return;
    try {
      for (int64_t item; (item = next++) < count;) work(item);
    } catch (...) {
      std::lock_guard<std::mutex> guard(lock);
      error = std::current_exception();
      next = count;
    }
  };
  // A team of another size than PyTorch's would be set up anew each time.
  start([](void* body) { (*static_cast<decltype(run)*>(body))(); }, &run, 0, 0);
  if (error) std::rethrow_exception(error);
}

}  // namespace pyg
