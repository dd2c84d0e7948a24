// Sums over neighbours, and dot products along edges.
#include "neighbor_rows.h"

namespace pyg {
namespace {

// What a node's features are divided by.
enum Divisor : int64_t { kOne, kDegree, kRootOfDegree };

struct SumCall {
  Adjacency graph;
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
void neighbor_sum(const SumCall& call) {
  const Adjacency& graph = call.graph;
  Chunks chunks(graph);
  int64_t width = call.x.width, heads = call.weight ? call.heads : 1;
  require_heads(heads, width);
  auto x = call.x.as<T>(graph.num_others, width);
  auto weight = call.weight.if_given<T>(graph.num_slots(), heads);
  auto out = call.out.as<T>(graph.count(), width);
  // A mean is a true division, so that the mean of equal integers is exact.
  bool is_mean = call.divisor_of_own == kDegree;
  auto others = factors<T>(call, call.divisor_of_others, graph.num_others);
  auto own =
      factors<T>(call, is_mean ? kOne : call.divisor_of_own, graph.count());

  chunks.run<T>(width, call.num_threads, [&](auto lanes, Range rows, int64_t) {
    using L = decltype(lanes);
    Scratch<T> scratch;
    for (int64_t node = rows.begin; node < rows.end; ++node) {
      Row row = graph[node];
      T* weights = scratch.take(row.size * heads);
      if (weight) {
        read_slots(weights, weight, row);
      } else {
        for (int64_t k = 0; k < row.size; k += L::kCount) {
          typename L::At{k}.set(weights, L::At::all(1));
        }
      }
      if (!others.empty()) {
        T scale = own.empty() ? 1 : own[node];
        for (int64_t head = 0; head < heads; ++head) {
          for (int64_t k = 0; k < row.size; ++k) {
            weights[k * heads + head] *= others[row[k].node] * scale;
          }
        }
      }
      T* sums = out[node];
      NeighborSum<L>::into(sums, x, row, weights, heads, weight);
      if (is_mean && row.size > 1) {
        L::each(width, [=](auto at) { at.set(sums, at(sums) / T(row.size)); });
      }
    }
  });
}

struct DotCall {
  Adjacency graph;
  Table others, own;
  int64_t num_threads;
  Table out;
};

template <class T>
void edge_dot(const DotCall& call) {
  const Adjacency& graph = call.graph;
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

PYG_EXPORT int pyg_neighbor_sum(const SumCall* call) {
  return guarded_as_type_of(
      call->x, [&](auto zero) { neighbor_sum<decltype(zero)>(*call); });
}

PYG_EXPORT int pyg_edge_dot(const DotCall* call) {
  return guarded_as_type_of(
      call->own, [&](auto zero) { edge_dot<decltype(zero)>(*call); });
}

}  // namespace pyg
