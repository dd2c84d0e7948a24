// Sorts edges by one of their ends, by counting.
#include "csr.h"

#include <utility>
#include <vector>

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
  int64_t num_threads;
};

// What one thread has of a sort: its count, and then its next place, by row.
struct Part {
  int64_t size, total;
  std::uint32_t* next;
  Entry* entries;

  void count(int64_t row) const {
    require(is_below(row, size));
    ++next[row];
  }

  void expect(int64_t row) const {
    if (is_below(row, size)) prefetch(entries + next[row]);
  }

  void place(int64_t row, int64_t node, int64_t slot) const {
    require(is_below(row, size) && next[row] < total);
    entries[next[row]++] = {std::uint32_t(node), std::uint32_t(slot)};
  }
};

// Fills compressed rows in two rounds: one counts, and one places. The input is
// cut into parts, which keep their order within each row, so that their number
// changes nothing.
class CountingSort {
 public:
  CountingSort(Array<std::uint32_t> ptr, Array<Entry> entries,
               int64_t num_threads)
      : size_(ptr.size - 1), entries_(entries) {
    require(size_ >= 0 && entries.size < int64_t(1) << 32);
    std::fill_n(ptr.data, ptr.size, 0);
    ends_ = ptr.data + 1;
    // The counts of further parts take at most a quarter of the result's size.
    parts_ = std::min(threads_for(entries.size, 0, num_threads),
                      1 + entries.size / (2 * size_ + 1));
    others_.resize((parts_ - 1) * size_);
  }

  int64_t num_parts() const { return parts_; }

  // Both are called with a `Part` and its number.
  template <class Count, class Place>
  void run(Count count, Place place) {
    for_each(parts_, parts_, [&](int64_t i, int64_t) { count(part(i), i); });
    std::vector<std::uint32_t*> next;
    for (int64_t i = 0; i < parts_; ++i) next.push_back(part(i).next);
    int64_t total = 0;
    for (int64_t row = 0; row < size_; ++row) {
      for (std::uint32_t* counts : next) {
        total += std::exchange(counts[row], std::uint32_t(total));
      }
    }
    require(total <= entries_.size);
    total_ = total;
    std::fill(entries_.data + total, entries_.data + entries_.size, Entry{});
    for_each(parts_, parts_, [&](int64_t i, int64_t) { place(part(i), i); });
  }

 private:
  // The last part stops at the end of each row, so it works in the pointer.
  Part part(int64_t i) {
    auto* next = i + 1 == parts_ ? ends_ : others_.data() + i * size_;
    return {size_, total_, next, entries_.data};
  }

  int64_t size_, parts_, total_ = 0;
  std::uint32_t* ends_;
  std::vector<std::uint32_t> others_;
  Array<Entry> entries_;
};

constexpr int64_t kLead = 16;

void sort_edges(const SortCall call) {
  CountingSort sort(call.ptr, call.entries, call.num_threads);
  const int64_t edges = call.own.size, others = call.num_others;
  const int64_t loops =
      call.adds_loops ? std::min(call.ptr.size - 1, others) : 0;
  require(is_below(others, int64_t(1) << 32) && call.other.size == edges &&
          call.entries.size == edges + loops);
  const int64_t parts = sort.num_parts();
  auto start = [=](int64_t i) { return edges * i / parts; };
  auto loops_of = [=](int64_t i) { return i + 1 == parts ? loops : 0; };
  auto is_kept = [=](int64_t edge) {
    return !call.adds_loops || call.own[edge] != call.other[edge];
  };

  sort.run(
      [=](const Part part, int64_t i) {
        for (int64_t edge = start(i), end = start(i + 1); edge < end; ++edge) {
          if (is_kept(edge)) part.count(call.own[edge]);
        }
        for (int64_t node = 0; node < loops_of(i); ++node) part.count(node);
      },
      [=](const Part part, int64_t i) {
        for (int64_t edge = start(i), end = start(i + 1); edge < end; ++edge) {
          if (edge + kLead < end) part.expect(call.own[edge + kLead]);
          int64_t other = call.other[edge];
          require(is_below(other, others));
          if (is_kept(edge)) part.place(call.own[edge], other, edge);
        }
        for (int64_t node = 0; node < loops_of(i); ++node) {
          part.place(node, node, edges + node);
        }
      });
}

// The result's slots are places among the graph's entries.
struct TransposeCall {
  PackedCSR graph;
  Array<std::uint32_t> ptr;
  Array<Entry> entries;
  int64_t num_threads;
};

void transpose(const TransposeCall call) {
  const PackedCSR& graph = call.graph;
  CountingSort sort(call.ptr, call.entries, call.num_threads);
  require(graph.count() >= 0 && call.entries.size == graph.num_slots());
  std::vector<int64_t> starts{0};  // Of rows with about equal entries.
  for (int64_t i = 1; i < sort.num_parts(); ++i) {
    int64_t goal = graph.num_slots() * i / sort.num_parts();
    starts.push_back(first_not({starts.back(), graph.count()}, [&](int64_t at) {
      return graph.ptr[at] < goal;
    }));
  }
  starts.push_back(graph.count());

  sort.run(
      [&](const Part part, int64_t i) {
        for (int64_t node = starts[i]; node < starts[i + 1]; ++node) {
          Row row = graph[node];
          for (int64_t k = 0; k < row.size; ++k) part.count(row[k].node);
        }
      },
      [&](const Part part, int64_t i) {
        for (int64_t node = starts[i]; node < starts[i + 1]; ++node) {
          Row row = graph[node];
          for (int64_t k = 0; k < row.size; ++k) {
            part.expect(row.ahead(k).node);
            part.place(row[k].node, node, row.start + k);
          }
        }
      });
}

}  // namespace

PYG_ENTRY(pyg_sort_edges, SortCall) { sort_edges(call); }

PYG_ENTRY(pyg_transpose, TransposeCall) { transpose(call); }

}  // namespace pyg
