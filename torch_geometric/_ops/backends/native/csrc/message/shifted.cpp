// Adds `weight[k] * relu(x[source[k]] + shift[k])` to `out[target[k]]`, for one
// `k` after another. It needs no sorted index, which a small graph cannot
// repay.
#include "../common/matrix.h"
#include "../common/parallel.h"
#include "../common/simd.h"

namespace pyg {
namespace {

struct Edges {
  Index source, target;
  Table weight;
  Table messages;  // Before the weight. Forward writes them, if they are given.
  int64_t is_rectified, num_threads;
};

struct ForwardCall {
  Edges edges;
  Table x, shift, out;
};

struct BackwardCall {
  Edges edges;
  Table out_grad, x_grad, shift_grad, weight_grad;
};

// Each thread reads all edges, and takes those that add to its rows of `sums`.
template <class T, class Work>
void add_by_edge(const Edges& edges, const Index& own, Matrix<T> sums,
                 int64_t size, const Index& other, int64_t num_others,
                 Work work) {
  require(own.size == other.size);
  int64_t parts = threads_for(own.size, sums.width, edges.num_threads);
  for_each(parts, parts, [&](int64_t part, int64_t) {
    Range rows{size * part / parts, size * (part + 1) / parts};
    on_lanes<T>([&](auto lanes) {
      decltype(lanes)::fill(sums[rows.begin], 0, rows.size() * sums.width);
      for (int64_t k = 0; k < own.size; ++k) {
        int64_t row = own[k], end = other[k];
        require(is_below(row, size) && is_below(end, num_others));
        if (rows.begin <= row && row < rows.end) work(lanes, k, sums[row], end);
      }
    });
  });
}

template <class T>
void sum(const ForwardCall& call) {
  const Edges& edges = call.edges;
  const int64_t count = edges.target.size, width = call.x.width;
  const bool is_rectified = edges.is_rectified;
  auto x = call.x.as<T>(call.x.rows, width);
  auto shift = call.shift.if_given<T>(count, width);
  auto weight = edges.weight.if_given<T>(count, 1);
  auto messages = edges.messages.if_given<T>(count, width);

  add_by_edge(edges, edges.target, call.out.as<T>(call.out.rows, width),
              call.out.rows, edges.source, call.x.rows,
              [=](auto lanes, int64_t k, T* out, int64_t source) {
                const T *row = x[source], *term = shift ? shift[k] : nullptr;
                T* kept = messages ? messages[k] : nullptr;
                T factor = weight ? *weight[k] : 1;
                decltype(lanes)::each(width, [=](auto at) {
                  auto m = term ? at(row) + at(term) : at(row);
                  if (is_rectified) m = where(m < 0, at.all(0), m);
                  if (kept) at.set(kept, m);
                  at.add(out, factor * m);
                });
              });
}

template <class T>
void sum_grads(const BackwardCall& call) {
  const Edges& edges = call.edges;
  const int64_t count = edges.target.size, width = call.out_grad.width;
  auto out_grad = call.out_grad.as<T>(call.out_grad.rows, width);
  auto weight = edges.weight.if_given<T>(count, 1);
  auto messages = edges.messages.if_given<T>(count, width);
  auto shift_grad = call.shift_grad.if_given<T>(count, width);
  auto weight_grad = call.weight_grad.if_given<T>(count, 1);
  const bool is_rectified = edges.is_rectified;
  require(messages || !(is_rectified || weight_grad));

  add_by_edge(edges, edges.source, call.x_grad.as<T>(call.x_grad.rows, width),
              call.x_grad.rows, edges.target, call.out_grad.rows,
              [=](auto lanes, int64_t k, T* x_grad, int64_t target) {
                using L = decltype(lanes);
                const T* grad = out_grad[target];
                const T* gate = is_rectified ? messages[k] : nullptr;
                T* kept = shift_grad ? shift_grad[k] : nullptr;
                T factor = weight ? *weight[k] : 1;
                L::each(width, [=](auto at) {
                  auto passed = factor * at(grad);
                  if (gate) passed = where(at(gate) <= 0, at.all(0), passed);
                  if (kept) at.set(kept, passed);
                  at.add(x_grad, passed);
                });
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
