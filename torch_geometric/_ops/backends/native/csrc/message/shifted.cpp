// Adds `weight[k] * relu(x[source[k]] + shift[k])` to `out[target[k]]`, for one
// `k` after another. It needs no sorted index: a small graph cannot repay one,
// and a shift for each edge is read fastest in its own order.
#include "../common/matrix.h"
#include "../common/parallel.h"
#include "../common/simd.h"

namespace pyg {
namespace {

struct Edges {
  Index ends;  // Both rows of an `edge_index`.
  int64_t source_row;
  // Forward writes this and the messages, if they are given, for backward.
  Array<std::uint8_t> is_cut;  // Where the ReLU passes no gradient.
  Array<const double> root;    // If given, each node adds itself times this.
  int64_t num_threads;
  Table weight;
  Table messages;  // Before the weight.

  int64_t count() const { return ends.size / 2; }
  Index sources() const { return row(source_row != 0); }
  Index targets() const { return row(source_row == 0); }

  Index row(int64_t i) const {
    auto* first = static_cast<const char*>(ends.data);
    return {first + i * count() * ends.width, count(), ends.width};
  }

  std::uint8_t* cuts(int64_t width) const {
    require(is_cut.size == 0 || is_cut.size == count() * width);
    return is_cut.size == 0 ? nullptr : is_cut.data;
  }
};

struct ForwardCall {
  Edges edges;
  Table x, shift, out;
  int64_t is_rectified;
};

struct BackwardCall {
  Edges edges;
  Table out_grad, x_grad, shift_grad, weight_grad;
};

// Each thread reads all edges, and takes those that add to its rows of `sums`.
// `work` gets an edge, its row of the sums and of the terms, and a spare one.
template <class T, class Work>
void add_by_edge(const Edges& edges, const Index own, const Table& sum_table,
                 const Index other, const Table& term_table, Work work) {
  constexpr int64_t kLead = 8;
  const int64_t size = sum_table.rows, num_terms = term_table.rows;
  const int64_t width = term_table.width;
  const auto sums = sum_table.as<T>(size, width);
  const auto terms = term_table.as<T>(num_terms, width);
  const bool has_root = edges.root.size > 0;
  const bool is_cached = (size + num_terms) * width < 1 << 18;
  require(!has_root || size == num_terms);

  int64_t threads = threads_for(own.size, width, edges.num_threads);
  share_rows(size, threads, [&](const Range rows) {
    auto owns = [=](int64_t row) {
      return rows.begin <= row && row < rows.end;
    };
    std::vector<T> spare(own.size > 0 ? width : 0);
    on_lanes<T>([&](auto lanes) {
      using L = decltype(lanes);
      T* first = sums[rows.begin];
      L::fill(first, 0, rows.size() * width);
      for (int64_t k = 0; k < own.size; ++k) {
        if (!is_cached && k + kLead < own.size && owns(own[k + kLead])) {
          sums.expect(own[k + kLead]);
          terms.expect(other[k + kLead]);
        }
        int64_t row = own[k], end = other[k];
        require(is_below(row, size) && is_below(end, num_terms));
        if (owns(row)) work(lanes, k, sums[row], terms[end], spare.data());
      }
      if (!has_root) return;
      const T root = T(edges.root[0]), *values = terms[rows.begin];
      L::each(rows.size() * width,
              [=](auto at) { at.add(first, root * at(values)); });
    });
  });
}

template <class T>
void sum(const ForwardCall& call) {
  const Edges& edges = call.edges;
  const int64_t count = edges.count(), width = call.x.width;
  const bool is_rectified = call.is_rectified;
  auto shift = call.shift.if_given<T>(count, width);
  auto weight = edges.weight.if_given<T>(count, 1);
  auto messages = edges.messages.if_given<T>(count, width);
  std::uint8_t* cuts = edges.cuts(width);

  add_by_edge<T>(edges, edges.targets(), call.out, edges.sources(), call.x,
                 [=](auto lanes, int64_t k, T* out, const T* row, T* spare) {
                   const T* term = shift ? shift[k] : nullptr;
                   T* message = messages ? messages[k] : spare;
                   T factor = weight ? *weight[k] : 1;
                   decltype(lanes)::each(width, [=](auto at) {
                     auto m = term ? at(row) + at(term) : at(row);
                     if (is_rectified) m = where(m < 0, at.all(0), m);
                     at.set(message, m);
                     at.add(out, factor * m);
                   });
                   if (!cuts) return;
                   std::uint8_t* is_cut = cuts + k * width;
                   PYG_LANES
                   for (int64_t c = 0; c < width; ++c)
                     is_cut[c] = message[c] <= 0;
                 });
}

template <class T>
void sum_grads(const BackwardCall& call) {
  const Edges& edges = call.edges;
  const int64_t count = edges.count(), width = call.out_grad.width;
  auto weight = edges.weight.if_given<T>(count, 1);
  auto messages = edges.messages.if_given<T>(count, width);
  auto shift_grad = call.shift_grad.if_given<T>(count, width);
  auto weight_grad = call.weight_grad.if_given<T>(count, 1);
  const std::uint8_t* cuts = edges.cuts(width);
  require(messages || !weight_grad);

  add_by_edge<T>(
      edges, edges.sources(), call.x_grad, edges.targets(), call.out_grad,
      [=](auto lanes, int64_t k, T* x_grad, const T* grad, T* spare) {
        using L = decltype(lanes);
        T* passed = shift_grad ? shift_grad[k] : spare;
        T factor = weight ? *weight[k] : 1;
        L::each(width, [=](auto at) { at.set(passed, factor * at(grad)); });
        if (cuts) {
          const std::uint8_t* is_cut = cuts + k * width;
          PYG_LANES
          for (int64_t c = 0; c < width; ++c) {
            T value = passed[c];
            passed[c] = is_cut[c] ? 0 : value;
          }
        }
        L::each(width, [=](auto at) { at.add(x_grad, at(passed)); });
        if (weight_grad) {
          *weight_grad[k] = L::dot(grad, messages[k], width);
        }
      });
}

}  // namespace

PYG_ENTRY(pyg_shifted_sum, ForwardCall) {
  with_type_of(call.x, [&](auto zero) { sum<decltype(zero)>(call); });
}

PYG_ENTRY(pyg_shifted_sum_grads, BackwardCall) {
  with_type_of(call.x_grad,
               [&](auto zero) { sum_grads<decltype(zero)>(call); });
}

}  // namespace pyg
