// Sorts edges by one of their ends, by counting.
#include "csr.h"

#include <utility>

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

// Fills compressed rows in two rounds: one counts, and one places.
class CountingSort {
 public:
  CountingSort(Array<std::uint32_t> ptr, Array<Entry> entries)
      : size_(ptr.size - 1), entries_(entries) {
    require(size_ >= 0 && entries.size < int64_t(1) << 32);
    std::fill_n(ptr.data, ptr.size, 0);
    next_ = ptr.data + 1;
  }

  void count(int64_t row) {
    require(is_below(row, size_));
    ++next_[row];
  }

  void start_placing() {
    for (int64_t row = 0; row < size_; ++row) {
      total_ += std::exchange(next_[row], std::uint32_t(total_));
    }
    require(total_ <= entries_.size);
    std::fill(entries_.data + total_, entries_.data + entries_.size, Entry{});
  }

  void expect(int64_t row) const {
    if (is_below(row, size_)) prefetch(entries_.data + next_[row]);
  }

  void place(int64_t row, int64_t node, int64_t slot) {
    require(is_below(row, size_) && next_[row] < total_);
    entries_[next_[row]++] = {std::uint32_t(node), std::uint32_t(slot)};
  }

 private:
  int64_t size_, total_ = 0;
  std::uint32_t* next_;  // A row's size, then its start, and at last its end.
  Array<Entry> entries_;
};

constexpr int64_t kLead = 16;

void sort_edges(const SortCall call) {
  CountingSort sort(call.ptr, call.entries);
  int64_t edges = call.own.size, others = call.num_others;
  int64_t loops = call.adds_loops ? std::min(call.ptr.size - 1, others) : 0;
  require(is_below(others, int64_t(1) << 32) && call.other.size == edges &&
          call.entries.size == edges + loops);
  auto is_kept = [&](int64_t edge) {
    return !call.adds_loops || call.own[edge] != call.other[edge];
  };

  for (int64_t edge = 0; edge < edges; ++edge) {
    if (is_kept(edge)) sort.count(call.own[edge]);
  }
  for (int64_t node = 0; node < loops; ++node) sort.count(node);
  sort.start_placing();
  for (int64_t edge = 0; edge < edges; ++edge) {
    if (edge + kLead < edges) sort.expect(call.own[edge + kLead]);
    int64_t other = call.other[edge];
    require(is_below(other, others));
    if (is_kept(edge)) sort.place(call.own[edge], other, edge);
  }
  for (int64_t node = 0; node < loops; ++node) {
    sort.place(node, node, edges + node);
  }
}

// The result's slots are places among the graph's entries.
struct TransposeCall {
  PackedCSR graph;
  Array<std::uint32_t> ptr;
  Array<Entry> entries;
};

void transpose(const TransposeCall call) {
  const PackedCSR& graph = call.graph;
  CountingSort sort(call.ptr, call.entries);
  require(call.entries.size == graph.num_slots());
  for (int64_t node = 0; node < graph.count(); ++node) {
    Row row = graph[node];
    for (int64_t k = 0; k < row.size; ++k) sort.count(row[k].node);
  }
  sort.start_placing();
  for (int64_t node = 0; node < graph.count(); ++node) {
    Row row = graph[node];
    for (int64_t k = 0; k < row.size; ++k) {
      sort.expect(row.ahead(k).node);
      sort.place(row[k].node, node, row.start + k);
    }
  }
}

}  // namespace

PYG_ENTRY(pyg_sort_edges, SortCall) { sort_edges(call); }

PYG_ENTRY(pyg_transpose, TransposeCall) { transpose(call); }

}  // namespace pyg
