// Sums over neighbours, and dot products along edges.
#include "spmm.h"

#include <memory>
#include <numeric>

namespace pyg {
namespace {

// What a node's features are divided by.
enum Divisor : int64_t { kOne, kDegree, kRootOfDegree };

struct SumCall {
  PackedCSR graph;
  Table x, weight;
  int64_t heads;
  Array<const std::uint32_t> degrees;  // As a row pointer.
  int64_t divisor_of_others, divisor_of_own;
  int64_t num_threads;
  Table out;
};

// Returns the reciprocal of each node's divisor, and zero for a degree of zero.
template <class T>
std::vector<T> factors(const SumCall& call, int64_t divisor, int64_t size) {
  if (divisor == kOne) return {};
  require(call.degrees.size == size + 1);
  std::vector<T> out(size);
  for (int64_t node = 0; node < size; ++node) {
    T degree = T(call.degrees[node + 1] - call.degrees[node]);
    if (degree == 0) continue;
    out[node] = 1 / (divisor == kDegree ? degree : std::sqrt(degree));
  }
  return out;
}

template <class T>
class Summation {
 public:
  explicit Summation(const SumCall& call)
      : graph_(call.graph),
        chunks_(call.graph),
        num_threads_(call.num_threads),
        heads_(call.weight ? call.heads : 1),
        // A mean is a true division, so the mean of equal integers is exact.
        is_mean_(call.divisor_of_own == kDegree),
        x_(call.x.as<T>(graph_.num_others, call.x.width)),
        weight_(call.weight.if_given<T>(graph_.num_slots(), heads_)),
        out_(call.out.as<T>(graph_.count(), x_.width)),
        others_(factors<T>(call, call.divisor_of_others, graph_.num_others)),
        own_(factors<T>(call, is_mean_ ? kOne : call.divisor_of_own,
                        graph_.count())) {
    require_heads(heads_, x_.width);
  }

  void run() const {
    int64_t parts = parts_of_slices();
    parts > 0 ? add_up_slices(parts) : add_up_rows();
  }

 private:
  static constexpr int64_t kSliceBytes = 128, kSlice = kSliceBytes / sizeof(T);

  int64_t num_slices() const { return (x_.width + kSlice - 1) / kSlice; }

  int64_t threads_for_slices() const {
    return threads_for(graph_.num_slots(), x_.width, num_threads_);
  }

  // A copy of a few columns stays in the cache where the whole rows do not.
  // Each sum has the same bits either way. A thread makes its own copy, since
  // another core's is slow to read. Returns how many of them share the rows of
  // one slice, or zero if the copies do not pay.
  int64_t parts_of_slices() const {
    constexpr int64_t kCache = 2 << 20, kLargestSlice = 6 << 20;
    int64_t rows = graph_.num_others, full = x_.width / kSlice;
    if (heads_ > 1 || full < 2 || rows > kLargestSlice / kSliceBytes ||
        rows * full * kSliceBytes <= kCache) {
      return 0;
    }
    int64_t reads_to_pay = full >= 4 ? 12 : 24;  // Of each row.
    int64_t most =
        graph_.num_slots() / reads_to_pay / std::max(rows, graph_.count());
    int64_t threads = threads_for_slices(), slices = num_slices();
    if (most * slices < threads) return 0;
    return std::min(most, threads / std::gcd(threads, slices));
  }

  void add_up_rows() const {
    chunks_.run<T>(
        x_.width, num_threads_, [&](auto lanes, Range rows, int64_t) {
          using L = decltype(lanes);
          Scratch<T> scratch;
          for (int64_t node = rows.begin; node < rows.end; ++node) {
            Row row = graph_[node];
            T* weights = scratch.take(row.size * heads_);
            for (int64_t k = 0; k < row.size && !weight_; k += L::kCount) {
              typename L::At{k}.set(weights, L::At::all(1));
            }
            weigh(weights, row);
            T* sums = out_[node];
            NeighborSum<L>::into(sums, x_, row, weights, heads_, weight_);
            if (is_mean_ || !own_.empty()) {
              L::each(x_.width, [&](auto at) {
                at.set(sums, finished(at(sums), node, row.size));
              });
            }
          }
        });
  }

  void add_up_slices(int64_t parts) const {
    std::vector<T> weights(weight_ ? graph_.num_slots() : 0);
    if (weight_) {
      chunks_.run<T>(kSlice, num_threads_, [&](auto, Range rows, int64_t) {
        for (int64_t node = rows.begin; node < rows.end; ++node) {
          Row row = graph_[node];
          weigh(weights.data() + row.start, row);
        }
      });
    }

    const int64_t threads = threads_for_slices();
    std::vector<std::unique_ptr<T[]>> memory(threads);
    for_each(num_slices() * parts, threads, [&](int64_t item, int64_t thread) {
      auto& own = memory[thread];
      if (!own) own.reset(new T[(graph_.num_others + 1) * kSlice]);
      uint64_t spare = -reinterpret_cast<uint64_t>(own.get()) % kSliceBytes;
      T* slice = own.get() + spare / sizeof(T);
      int64_t first = item / parts * kSlice;
      Range rows = chunks_.part(item % parts, parts);
      on_lanes<T>([&](auto lanes) {
        using L = decltype(lanes);
        copy_columns<L>(slice, first);
        if (weight_) {
          add_up_slice<L>(slice, first, rows, [&](int64_t k, auto value) {
            return weights[k] * value;
          });
        } else {
          add_up_slice<L>(slice, first, rows,
                          [](int64_t, auto value) { return value; });
        }
      });
    });
  }

  // Without a table of weights, a node's factor is applied once, to its copy.
  template <class L>
  void copy_columns(T* slice, int64_t first) const {
    const int64_t count = std::min(kSlice, x_.width - first);
    const bool is_scaled = !weight_ && !others_.empty();
    for (int64_t row = 0; row < graph_.num_others; ++row, slice += kSlice) {
      x_.expect(row + 8, first, kSlice);
      const T *values = x_[row] + first, factor = is_scaled ? others_[row] : 1;
      if (count < kSlice) L::fill(slice, 0, kSlice);
      L::each(count, [=](auto at) { at.set(slice, factor * at(values)); });
    }
  }

  template <class L, class Term>
  void add_up_slice(T* columns, int64_t first, Range rows, Term term) const {
    constexpr int kVectors = kSlice / L::kCount;
    const Matrix<T> slice{columns, kSlice, true}, out = out_;
    const Entry* entries = graph_.entries.data;
    const int64_t count = std::min(kSlice, x_.width - first);
    const int64_t num_others = graph_.num_others, slots = graph_.num_slots();
    for (int64_t node = rows.begin; node < rows.end; ++node) {
      int64_t begin = graph_.ptr[node], end = graph_.ptr[node + 1];
      require(begin <= end && end <= slots);
      int64_t lead = std::min<int64_t>(16, slots - end);
      out.expect(node + 2, first, kSlice);
      typename L::V sums[kVectors] = {};
      for (int64_t k = begin; k < end; ++k) {
        slice.expect(entries[k + lead].node);
        int64_t other = entries[k].node;
        require(other < num_others);
        PYG_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          sums[v] += term(k, typename L::At{v * L::kCount}(slice[other]));
        }
      }
      T spare[kSlice];  // The last slice may be narrower.
      T* to = count < kSlice ? spare : out[node] + first;
      PYG_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        typename L::At{v * L::kCount}.set(to,
                                          finished(sums[v], node, end - begin));
      }
      if (count < kSlice) L::copy(out[node] + first, spare, count);
    }
  }

  // Without a table of weights, `weights` must hold ones.
  void weigh(T* weights, Row row) const {
    if (weight_) read_slots(weights, weight_, row);
    if (others_.empty()) return;
    for (int64_t head = 0; head < heads_; ++head) {
      for (int64_t k = 0; k < row.size; ++k) {
        weights[k * heads_ + head] *= others_[row[k].node];
      }
    }
  }

  template <class V>
  V finished(V sum, int64_t node, int64_t degree) const {
    if (is_mean_) return degree > 1 ? sum / T(degree) : sum;
    return own_.empty() ? sum : own_[node] * sum;
  }

  const PackedCSR& graph_;
  Chunks chunks_;
  int64_t num_threads_, heads_;
  bool is_mean_;
  Matrix<T> x_, weight_, out_;
  std::vector<T> others_, own_;
};

struct DotCall {
  PackedCSR graph;
  Table others, own;
  int64_t num_threads;
  Table out;
};

template <class T>
void edge_dot(const DotCall& call) {
  const PackedCSR& graph = call.graph;
  Chunks chunks(graph);
  int64_t width = call.own.width, heads = call.out.width;
  require_heads(heads, width);
  auto others = call.others.as<T>(graph.num_others, width);
  auto own = call.own.as<T>(graph.count(), width);
  auto out = call.out.as<T>(graph.num_slots(), heads);

  chunks.run<T>(width, call.num_threads, [&](auto lanes, Range rows, int64_t) {
    Scratch<T> scratch;
    for (int64_t node = rows.begin; node < rows.end; ++node) {
      Row row = graph[node];
      T* dots = scratch.take(row.size * heads);
      neighbor_dots<decltype(lanes)>(dots, others, row, own[node], heads, out);
      write_slots(out, dots, row);
    }
  });
}

}  // namespace

PYG_ENTRY(pyg_neighbor_sum, SumCall) {
  with_type_of(call.x,
               [&](auto zero) { Summation<decltype(zero)>(call).run(); });
}

PYG_ENTRY(pyg_edge_dot, DotCall) {
  with_type_of(call.own, [&](auto zero) { edge_dot<decltype(zero)>(call); });
}

}  // namespace pyg
