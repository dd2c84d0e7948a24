#include "parallel.h"

#include <cfenv>
#include <chrono>
#include <exception>
#include <system_error>
#include <utility>

namespace pyg {

thread_local Job* current_job = nullptr;

namespace {

constexpr int64_t kMillisecondsBetweenPolls = 50;
constexpr int64_t kWorkBetweenLooks = 1 << 22;

int64_t milliseconds() {
  auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

void look_for_signals(Job& job) {
  int64_t now = milliseconds();
  job.work = 0;
  if (job.last_poll == 0) job.last_poll = now;
  if (job.is_interrupted || now - job.last_poll < kMillisecondsBetweenPolls)
    return;
  const Python& host = *python;
  host.acquire_gil(job.python_state);
  job.is_interrupted = host.check_signals() != 0;
  job.python_state = host.release_gil();
  job.last_poll = now;
}

// After each of its operations, PyTorch's threads spin on the cores that new
// ones would need. So they are borrowed, and others live for one call only.
template <class Body>
void on_threads(int64_t num_threads, Body& body) {
  if (StartTeam start = start_team) {
    // A team of another size than PyTorch's would be set up anew each time.
    return start([](void* at) { (*static_cast<Body*>(at))(); }, &body, 0, 0);
  }
  std::vector<std::thread> threads;
  threads.reserve(num_threads);
  try {
    for (int64_t i = 1; i < num_threads; ++i) threads.emplace_back(body);
  } catch (const std::system_error&) {  // Those that started do all the work.
  }
  body();
  for (auto& thread : threads) thread.join();
}

}  // namespace

void poll_signals(int64_t work) {
  Job& job = *current_job;
  if (job.takes_signals && job.caller == std::this_thread::get_id()) {
    job.is_long = true;
    if ((job.work += work) >= kWorkBetweenLooks) look_for_signals(job);
  }
  if (job.is_interrupted) throw Interrupted();
}

void for_each(int64_t count, int64_t num_threads,
              const std::function<void(int64_t, int64_t)>& work) {
  num_threads = std::min(num_threads, count);
  if (num_threads <= 1) {
    for (int64_t item = 0; item < count; ++item) work(item, 0);
    return;
  }

  // Each thread rounds and flushes denormals as the caller does.
  std::fenv_t mode;
  std::fegetenv(&mode);
  Job* job = current_job;
  std::atomic<int64_t> next{0}, joined{0}, busy{0};
  std::vector<std::exception_ptr> errors(num_threads);
  auto body = [&] {
    bool is_caller = job->caller == std::this_thread::get_id();
    int64_t thread = is_caller ? 0 : ++joined;
    if (thread >= num_threads) return;
    std::fenv_t own_mode;
    std::fegetenv(&own_mode);
    std::fesetenv(&mode);
    Job* own_job = std::exchange(current_job, job);
    busy += !is_caller;
    try {
      for (int64_t item; (item = next++) < count;) work(item, thread);
      // Only the caller can see a signal, so it stays for the others.
      while (is_caller && job->is_long && busy > 0) {
        poll_signals(kWorkBetweenLooks);
        std::this_thread::yield();
      }
    } catch (...) {
      errors[thread] = std::current_exception();
      next = count;
    }
    busy -= !is_caller;
    current_job = own_job;
    std::fesetenv(&own_mode);
  };
  on_threads(num_threads, body);
  if (job->is_interrupted) throw Interrupted();
  for (auto& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace pyg
