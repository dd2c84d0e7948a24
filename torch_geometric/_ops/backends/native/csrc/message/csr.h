// The edges of a graph by one of their ends, and the way through them.
#pragma once

#include <algorithm>

#include "../common/abi.h"
#include "../common/matrix.h"
#include "../common/parallel.h"
#include "../common/simd.h"

namespace pyg {

struct Entry {
  std::uint32_t node;  // The other end.
  std::uint32_t slot;  // The edge's row in the caller's tensors.
};

struct Row {
  const Entry* entries;
  int64_t start, size;     // Its place among all entries.
  int64_t lead, far_lead;  // Memory is asked for ahead, into the next rows.

  const Entry& operator[](int64_t k) const { return entries[k]; }
  const Entry& ahead(int64_t k) const { return entries[k + lead]; }
  const Entry& far_ahead(int64_t k) const { return entries[k + far_lead]; }
};

struct PackedCSR {
  Array<const std::uint32_t> ptr;
  Array<const Entry> entries;  // One for each slot. The unused ones come last.
  int64_t num_others;

  int64_t count() const { return ptr.size - 1; }
  int64_t num_slots() const { return entries.size; }
  int64_t degree(int64_t node) const { return ptr[node + 1] - ptr[node]; }

  Row operator[](int64_t node) const {
    constexpr int64_t kLead = 12, kFarLead = 256;
    int64_t begin = ptr[node], end = ptr[node + 1];
    require(begin <= end && end <= entries.size);
    Entry highest{0, 0};
    for (int64_t k = begin; k < end; ++k) {
      highest.node = std::max(highest.node, entries[k].node);
      highest.slot = std::max(highest.slot, entries[k].slot);
    }
    require(begin == end ||
            (highest.node < num_others && highest.slot < entries.size));
    return {entries.data + begin, begin, end - begin,
            std::min(kLead, entries.size - end),
            std::min(kFarLead, entries.size - end)};
  }
};

// Runs of rows with about equal work. They depend on the graph alone.
class Chunks {
 public:
  explicit Chunks(const PackedCSR& graph) : graph_(graph) {
    require(graph.count() >= 0);
    work_ = graph.count() + graph.num_slots();
    count_ = std::min<int64_t>(work_ / 1024 + 1, 256);
  }

  int64_t count() const { return count_; }

  // The rows of one of so many runs of chunks.
  Range part(int64_t i, int64_t parts) const {
    return {start(count_ * i / parts), start(count_ * (i + 1) / parts)};
  }

  // Calls `work(lanes, rows, chunk)` for each.
  template <class T, class Work>
  void run(int64_t width, int64_t num_threads, Work work) const {
    for_each(count_, threads_for(work_, width, num_threads),
             [&](int64_t chunk, int64_t) {
               Range rows{start(chunk), start(chunk + 1)};
               on_lanes<T>([&](auto lanes) { work(lanes, rows, chunk); });
             });
  }

 private:
  int64_t start(int64_t chunk) const {
    int64_t goal = work_ * chunk / count_;
    if (chunk == count_) return graph_.count();
    return first_not({0, graph_.count()},
                     [&](int64_t row) { return graph_.ptr[row] + row < goal; });
  }

  const PackedCSR& graph_;
  int64_t work_, count_;
};

// Room for some values for each edge of a row.
template <class T>
class Scratch {
 public:
  T* take(int64_t size) {
    // The rest lets a last vector reach past the end.
    if (size + 16 > length(values_)) values_.resize(2 * size + 16);
    return values_.data();
  }

 private:
  std::vector<T> values_;
};

inline void require_heads(int64_t heads, int64_t width) {
  require(heads > 0 && width > 0 && width % heads == 0);
}

}  // namespace pyg
