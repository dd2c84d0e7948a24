// What the kernels ask of the process that they run in.
#ifdef __linux__
#include <sys/mman.h>
#endif

#include "parallel.h"

namespace pyg {

PYG_ENTRY(pyg_set_python, Python) {
  static const Python functions = call;
  python = &functions;
}

PYG_ENTRY(pyg_borrow_threads, StartTeam) { start_team = call; }

// Most of the cost of a large new tensor is the first touch of each page.
PYG_ENTRY(pyg_use_large_pages, Array<char>) {
#ifdef MADV_HUGEPAGE
  constexpr uint64_t kPage = uint64_t(1) << 21;
  uint64_t address = reinterpret_cast<uint64_t>(call.data);
  uint64_t begin = (address + kPage - 1) / kPage * kPage;
  uint64_t end = (address + call.size) / kPage * kPage;
  if (begin < end) {
    madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace pyg
