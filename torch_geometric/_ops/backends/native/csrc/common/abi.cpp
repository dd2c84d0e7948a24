// The way from Python into a kernel, and the way of its results back.
#include "abi.h"

#include <stdexcept>
#include <utility>

#include "parallel.h"

namespace pyg {
namespace {

thread_local Writer waiting;

Status run(void (*body)(const void*), const void* call) {
  try {
    body(call);
    return kDone;
  } catch (const BadInput&) {
    return kBadInput;
  } catch (const Interrupted&) {
    return kInterrupted;
  } catch (const std::bad_alloc&) {
    return kNoMemory;
  } catch (const std::length_error&) {
    return kNoMemory;
  }
}

}  // namespace

Status enter(void (*body)(const void*), const void* call, bool is_main_thread) {
  const Python* host = python;
  Job job;
  job.python_state = host ? host->release_gil() : nullptr;
  job.takes_signals = host && is_main_thread;
  Job* outer =
      std::exchange(current_job, &job);  // A signal's handler may call.
  Status status = run(body, call);
  current_job = outer;
  if (host) host->acquire_gil(job.python_state);
  return status;
}

void leave(Writer writer) { waiting = std::move(writer); }

PYG_ENTRY(pyg_take, Outputs) {
  Writer writer = std::exchange(waiting, nullptr);
  require(writer != nullptr);
  writer(call);
}

}  // namespace pyg
