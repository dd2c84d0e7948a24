// Sorts edges by one of their ends, by counting.
#include "adjacency.h"

#include <utility>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace pyg {
namespace {

struct SortCall {
  Index own, other;
  int64_t num_others;
  // If set, the edges' own loops are left out, and each node that is at both
  // ends gets a loop. That comes last in its row, in a slot after the edges'.
  int64_t adds_loops;
  Array<std::uint32_t> ptr;
  Array<Entry> entries;
};

void sort_edges(const SortCall call) {
  constexpr int64_t kLead = 16;
  int64_t size = call.ptr.size - 1, edges = call.own.size;
  int64_t loops = call.adds_loops ? std::min(size, call.num_others) : 0;
  require(size >= 0 && is_below(call.num_others, int64_t(1) << 32) &&
          call.other.size == edges && call.entries.size == edges + loops &&
          call.entries.size < int64_t(1) << 32);

  // A row's place in `next` is first its size, then its start, then its end.
  std::uint32_t* next = call.ptr.data + 1;
  call.ptr[0] = 0;
  for (int64_t row = 0; row < size; ++row) next[row] = row < loops;
  for (int64_t edge = 0; edge < edges; ++edge) {
    int64_t row = call.own[edge];
    require(is_below(row, size));
    next[row] += !(call.adds_loops && row == call.other[edge]);
  }
  std::uint32_t total = 0;
  for (int64_t row = 0; row < size; ++row) {
    total += std::exchange(next[row], total);
  }

  auto place = [&](int64_t row, int64_t other, int64_t slot) {
    require(is_below(row, size) && is_below(other, call.num_others) &&
            next[row] < total);
    call.entries[next[row]++] = {std::uint32_t(other), std::uint32_t(slot)};
  };
  for (int64_t edge = 0; edge < edges; ++edge) {
    if (edge + kLead < edges && is_below(call.own[edge + kLead], size)) {
      prefetch(call.entries.data + next[call.own[edge + kLead]]);
    }
    int64_t row = call.own[edge], other = call.other[edge];
    if (!(call.adds_loops && row == other)) place(row, other, edge);
  }
  for (int64_t node = 0; node < loops; ++node) place(node, node, edges + node);
  std::fill(call.entries.data + total, call.entries.data + call.entries.size,
            Entry{0, 0});
}

}  // namespace

PYG_EXPORT int pyg_sort_edges(const SortCall* call) {
  return guarded([&] { sort_edges(*call); });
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
