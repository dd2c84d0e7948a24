// Sums over neighbours, and dot products along edges.
#include "spmm.h"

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

  void run() const { pays_to_slice() ? add_up_slices() : add_up_rows(); }

 private:
  static constexpr int64_t kSliceBytes = 128, kSlice = kSliceBytes / sizeof(T);

  // A copy of a few columns stays in the cache where the whole rows do not.
  // Each sum has the same bits either way.
  bool pays_to_slice() const {
    constexpr int64_t kCache = 2 << 20, kLargestSlice = 6 << 20;
    int64_t rows = graph_.num_others, slices = x_.width / kSlice;
    int64_t reads_to_pay = slices >= 4 ? 12 : 24;  // Of each row.
    return heads_ == 1 && slices >= 2 && rows * kSliceBytes <= kLargestSlice &&
           rows * slices * kSliceBytes > kCache &&
           graph_.num_slots() >= reads_to_pay * std::max(rows, graph_.count());
  }

  void copy_columns(Matrix<T> slice, int64_t first) const {
    constexpr int64_t kRows = 1024;
    int64_t rows = graph_.num_others;
    for_each(rows / kRows + 1, threads_for(rows, kSlice, num_threads_),
             [&](int64_t part, int64_t) {
               int64_t end = std::min(rows, (part + 1) * kRows);
               for (int64_t row = part * kRows; row < end; ++row) {
                 x_.expect(row + 8, first, kSlice);
                 Lanes<T, 16>::copy(slice[row], x_[row] + first, kSlice);
               }
             });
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
            weigh(weights, node, row);
            T* sums = out_[node];
            NeighborSum<L>::into(sums, x_, row, weights, heads_, weight_);
            if (is_mean_ && row.size > 1) {
              L::each(x_.width,
                      [=](auto at) { at.set(sums, at(sums) / T(row.size)); });
            }
          }
        });
  }

  void add_up_slices() const {
    bool is_weighted = weight_ || !others_.empty();
    std::vector<T> weights(is_weighted ? graph_.num_slots() : 0, 1);
    chunks_.run<T>(kSlice, num_threads_, [&](auto, Range rows, int64_t) {
      for (int64_t node = rows.begin; node < rows.end; ++node) {
        Row row = graph_[node];  // This checks it for all slices.
        if (is_weighted) weigh(weights.data() + row.start, node, row);
      }
    });

    std::vector<T> memory((graph_.num_others + 1) * kSlice);
    uint64_t spare = -reinterpret_cast<uint64_t>(memory.data()) % kSliceBytes;
    Matrix<T> slice{memory.data() + spare / sizeof(T), kSlice, true};
    for (int64_t next = 0; next < x_.width; next += kSlice) {
      // The last slice may give some columns their sum again.
      int64_t first = std::min(next, x_.width - kSlice);
      copy_columns(slice, first);
      chunks_.run<T>(
          kSlice, num_threads_, [&](auto lanes, Range rows, int64_t) {
            using L = decltype(lanes);
            if (is_weighted) {
              add_up_slice<L>(
                  slice.data, first, rows,
                  [&](int64_t k, auto value) { return weights[k] * value; });
            } else {
              add_up_slice<L>(slice.data, first, rows,
                              [](int64_t, auto value) { return value; });
            }
          });
    }
  }

  template <class L, class Term>
  void add_up_slice(T* columns, int64_t first, Range rows, Term term) const {
    constexpr int kVectors = kSlice / L::kCount;
    const Matrix<T> slice{columns, kSlice, true}, out = out_;
    const Entry* entries = graph_.entries.data;
    for (int64_t node = rows.begin; node < rows.end; ++node) {
      int64_t begin = graph_.ptr[node], end = graph_.ptr[node + 1];
      int64_t lead = std::min<int64_t>(16, graph_.num_slots() - end);
      out.expect(node + 2, first, kSlice);
      typename L::V sums[kVectors] = {};
      for (int64_t k = begin; k < end; ++k) {
        slice.expect(entries[k + lead].node);
        const T* values = slice[entries[k].node];
        PYG_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          sums[v] += term(k, typename L::At{v * L::kCount}(values));
        }
      }
      PYG_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        if (is_mean_ && end - begin > 1) sums[v] = sums[v] / T(end - begin);
        typename L::At{v * L::kCount}.set(out[node] + first, sums[v]);
      }
    }
  }

  // Without a table of weights, `weights` must hold ones.
  void weigh(T* weights, int64_t node, Row row) const {
    if (weight_) read_slots(weights, weight_, row);
    if (others_.empty()) return;
    T scale = own_.empty() ? 1 : own_[node];
    for (int64_t head = 0; head < heads_; ++head) {
      for (int64_t k = 0; k < row.size; ++k) {
        weights[k * heads_ + head] *= others_[row[k].node] * scale;
      }
    }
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
