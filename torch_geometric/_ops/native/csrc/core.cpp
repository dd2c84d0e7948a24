#include "core.h"

#include <utility>

namespace pyg {
namespace {
thread_local Writer waiting;
}

void leave(Writer writer) { waiting = std::move(writer); }

PYG_EXPORT int pyg_take(int64_t* const* outputs) {
  return guarded([&] {
    Writer writer = std::exchange(waiting, nullptr);
    require(writer != nullptr);
    writer(outputs);
  });
}

}  // namespace pyg
