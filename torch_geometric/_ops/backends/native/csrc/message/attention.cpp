// Attention in one pass a target: its scores, their softmax, and the sum.
#include "attention.h"

namespace pyg {
namespace {

struct Call {
  AttentionInputs inputs;
  Table out, weights;  // The weights are those before dropout.
};

template <class T>
void attend(const Call& call) {
  const Attention<T> a(call.inputs);
  auto out = call.out.as<T>(a.graph.count(), a.width);
  auto weights = call.weights.as<T>(a.graph.num_slots(), a.heads);
  bool adds_term = a.score == kDot && a.term;

  auto work = [&](auto lanes, Range rows, int64_t) {
    using L = decltype(lanes);
    Scratch<T> scratch, kept;
    std::vector<T> room(std::max(a.width, a.heads * a.term.depth()));
    for (int64_t node = rows.begin; node < rows.end; ++node) {
      Row row = a.graph[node];
      int64_t size = row.size * a.heads;
      T* s = scratch.take(size);
      if (a.score == kOfEnds) {
        a.sum_of_ends(s, node, row);
        times_slopes<L>(s, s, a.factor, size);
      } else if (a.score == kAdditive) {
        a.template additive_scores<L>(s, node, row, room.data());
      } else {
        neighbor_dots<L>(s, a.key, row, a.query[node], a.heads, {});
        if (adds_term) {
          a.template pull_to_features<L>(room.data(), a.query[node]);
          a.template add_feature_dots<L>(s, room.data(), row);
        }
        L::each(size, [&](auto at) { at.set(s, at(s) * a.factor); });
      }
      softmax_in_place<L>(s, row.size, a.heads);
      a.template write_weights<L>(weights, s, row);
      a.template drop<L>(s, row, kept);
      NeighborSum<L>::into(out[node], a.value, row, s, a.heads,
                           a.keep ? a.keep : a.edge_scores);
      if (adds_term) {
        a.template sum_features<L>(room.data(), s, row);
        a.template add_projected<L>(out[node], room.data());
      }
    }
  };
  Chunks(a.graph).run<T>(a.width, call.inputs.num_threads, work);
}

}  // namespace

PYG_ENTRY(pyg_attend, Call) {
  with_type_of(call.out, [&](auto zero) { attend<decltype(zero)>(call); });
}

}  // namespace pyg
