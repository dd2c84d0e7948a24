// Threads that live for one call, so that a `fork` has nothing to break.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>
#include <thread>

#include "core.h"

namespace pyg {

// Calls `work(item, thread)` for each item below `count`. A result must not
// depend on which thread gets its item.
template <class Work>
void for_each(int64_t count, int64_t num_threads, Work work) {
  num_threads = std::min(num_threads, count);
  if (num_threads <= 1) {
    for (int64_t item = 0; item < count; ++item) work(item, 0);
    return;
  }

  std::atomic<int64_t> next{0};
  std::vector<std::exception_ptr> errors(num_threads);
  auto run = [&](int64_t thread) {
    try {
      for (int64_t item; (item = next++) < count;) work(item, thread);
    } catch (...) {
      errors[thread] = std::current_exception();
      next = count;
    }
  };

  std::vector<std::thread> threads;
  threads.reserve(num_threads);
  try {
    for (int64_t i = 1; i < num_threads; ++i) threads.emplace_back(run, i);
  } catch (const std::system_error&) {  // Those that started do all the work.
  }
  run(0);
  for (auto& thread : threads) thread.join();
  for (auto& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace pyg
