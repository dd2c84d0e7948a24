// What the layers' kernels ask of the process that they run in.
#ifdef __linux__
#include <sys/mman.h>
#endif

#include "team.h"

namespace pyg {

PYG_EXPORT int pyg_borrow_threads(const StartTeam* start) {
  start_team = *start;
  return kDone;
}

// Most of the cost of a large new tensor is the first touch of each page.
PYG_EXPORT int pyg_use_large_pages([[maybe_unused]] const Array<char>* memory) {
#ifdef MADV_HUGEPAGE
  constexpr uint64_t kPage = uint64_t(1) << 21;
  uint64_t address = reinterpret_cast<uint64_t>(memory->data);
  uint64_t begin = (address + kPage - 1) / kPage * kPage;
  uint64_t end = (address + memory->size) / kPage * kPage;
  if (begin < end) {
    madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
  }
#endif
  return kDone;
}

}  // namespace pyg
