// The gradients of attention: a pass over the targets finds those of the
// scores, and a pass over the sources adds them up. Neither reads the output.
#include "attention.h"

namespace pyg {
namespace {

struct Call {
  AttentionInputs inputs;
  PackedCSR by_source;  // Its slots are places among the entries by target.
  Table weights, out_grad, weights_grad;
  Table pairs;  // Room for each entry's weights and its scores' gradients.
  Table value_grad, key_grad, query_grad, att_grad;
  Table edge_attr_grad, edge_weight_grad;
};

template <class T>
class Backward {
 public:
  explicit Backward(const Call& call)
      : a(call.inputs),
        by_source_(call.by_source),
        heads(a.heads),
        width(a.width),
        channels(a.channels),
        depth(a.term.depth()) {
    int64_t slots = a.graph.num_slots(), targets = a.graph.count();
    int64_t sources = a.graph.num_others;
    require(by_source_.count() == sources && by_source_.num_others == targets &&
            by_source_.num_slots() == slots);
    weights_ = call.weights.as<T>(slots, heads);
    out_grad_ = call.out_grad.as<T>(targets, width);
    weights_grad_ = call.weights_grad.if_given<T>(slots, heads);
    pairs_ = call.pairs.as<T>(slots, 2 * heads);
    value_grad_ = call.value_grad.as<T>(sources, width);
    if (a.score == kDot) key_grad_ = call.key_grad.as<T>(sources, width);
    if (call.inputs.query || a.score != kOfEnds) {
      query_grad_ = call.query_grad.as<T>(targets, width);
    }
    if (a.att) att_grad_ = call.att_grad.as<T>(call.inputs.att.rows, width);
    if (a.term) {
      attr_grad_ = call.edge_attr_grad.if_given<T>(slots, depth);
      edge_weight_grad_ = call.edge_weight_grad.as<T>(depth, width);
    }
    if (a.score == kOfEnds) {
      attr_grad_ = call.edge_attr_grad.if_given<T>(slots, heads);
      target_score_grad_.resize(targets * heads);
    }
  }

  void run(int64_t num_threads) {
    Chunks targets(a.graph), sources(by_source_);
    // The sources' part of `att_grad` is its first row, and the targets' its
    // last.
    int64_t att_rows = a.score == kOfEnds ? 2 : 1;
    int64_t last_row = (att_rows - 1) * width;
    SharedSum<T> att(att_grad_, att_rows,
                     std::max(targets.count(), sources.count()));
    SharedSum<T> projection(edge_weight_grad_, depth, targets.count());
    targets.run<T>(width, num_threads, [&](auto lanes, Range rows, int64_t i) {
      Room room(*this);
      for (int64_t node = rows.begin; node < rows.end; ++node) {
        at_target<decltype(lanes)>(node, room, att.part(i) + last_row,
                                   projection.part(i));
      }
    });
    sources.run<T>(width, num_threads, [&](auto lanes, Range rows, int64_t i) {
      Room room(*this);
      for (int64_t node = rows.begin; node < rows.end; ++node) {
        at_source<decltype(lanes)>(node, room, att.part(i));
      }
    });
    att.finish();
    projection.finish();
  }

 private:
  struct Room {
    Scratch<T> weights, grads, other;
    std::vector<T> row, row_grad, pulled_grad, pulled_query, sums;

    explicit Room(const Backward& pass)
        : row(pass.width),
          row_grad(pass.width),
          pulled_grad(pass.heads * pass.depth),
          pulled_query(pulled_grad),
          sums(pulled_grad) {}
  };

  template <class L>
  void at_target(int64_t node, Room& room, T* att_grad, T* weight_grad) {
    Row row = a.graph[node];
    int64_t size = row.size * heads;
    T *w = room.weights.take(size), *ds = room.grads.take(size);
    a.template read_weights<L>(w, weights_, row);
    neighbor_dots<L>(ds, a.value, row, out_grad_[node], heads,
                     a.keep ? a.keep : a.edge_scores);
    if (a.score == kDot && a.term) {
      a.template pull_to_features<L>(room.pulled_grad.data(), out_grad_[node]);
      a.template add_feature_dots<L>(ds, room.pulled_grad.data(), row);
    }
    a.template drop<L>(ds, row, room.other);
    if (weights_grad_) {
      T* given = room.other.take(size);
      a.template read_weights<L>(given, weights_grad_, row);
      L::add_times(ds, 1, given, size);
    }
    softmax_backward_in_place(ds, w, row.size, heads);
    a.template drop<L>(w, row, room.other);

    if (a.score == kOfEnds) {
      T* z = room.other.take(size);
      a.sum_of_ends(z, node, row);
      times_slopes<L>(ds, z, a.factor, size);
      if (attr_grad_) write_slots(attr_grad_, ds, row);
      T* sums = &target_score_grad_[node * heads];
      sum_by_head(sums, ds, row.size);
      add_by_head<L>(att_grad, sums, a.query[node]);
      if (query_grad_) {
        L::fill(query_grad_[node], 0, width);
        add_by_head<L>(query_grad_[node], sums, a.att[1]);
      }
    } else if (a.score == kAdditive && a.term) {
      additive_at_target<L>(node, row, ds, room, att_grad, weight_grad);
    } else if (a.score == kAdditive) {
      L::fill(query_grad_[node], 0, width);
      additive_at_end<L>(query_grad_[node], a.query[node], a.key, row, ds, room,
                         att_grad);
    } else {
      L::each(size, [&](auto at) { at.set(ds, at(ds) * a.factor); });
      NeighborSum<L>::into(query_grad_[node], a.key, row, ds, heads);
      if (a.term) features_of_dot<L>(node, row, w, ds, room, weight_grad);
    }
    each_head<T>(heads, [&](auto at) {
      for (int64_t k = 0; k < row.size; ++k) {
        at.set(pairs_[row.start + k], at(w + k * heads));
        at.set(pairs_[row.start + k] + heads, at(ds + k * heads));
      }
    });
  }

  // Without an edge term, both ends do the same. A leaky ReLU is its slope
  // times the sum of the ends, so each end has its share of `att_grad`.
  template <class L>
  void additive_at_end(T* out, const T* own, Matrix<T> others, Row row,
                       const T* ds, Room& room, T* att_grad) {
    T* sums = room.row_grad.data();
    const T* att = a.att[0];
    auto sloped = [own, slope = a.factor](auto at, int64_t first, T grad,
                                          auto other) {
      return where(other + at(own + first) > 0, at.all(grad),
                   at.all(grad * slope));
    };
    NeighborSum<L, decltype(sloped)>::into(sums, others, row, ds, heads, {},
                                           sloped);
    L::each(width, [=](auto at) {
      at.add(out, at(sums) * at(att));
      at.add(att_grad, at(sums) * at(own));
    });
  }

  template <class L>
  void additive_at_target(int64_t node, Row row, const T* ds, Room& room,
                          T* att_grad, T* weight_grad) {
    const T *own = a.query[node], *att = a.att[0];
    T *sums = query_grad_[node], *z_grad = room.row_grad.data();
    L::fill(sums, 0, width);
    for (int64_t k = 0; k < row.size; ++k) {
      const T* other = a.term.template added_to<L>(
          a.key[row[k].node], row[k].slot, room.row.data());
      for (int64_t c = 0; c < width; c += channels) {
        T above = *ds++, below = above * a.factor;
        L::each(channels, [=](auto at) {
          auto z = at(other + c) + at(own + c);
          auto share = where(z > 0, at.all(above), at.all(below));
          at.add(att_grad + c, share * z);
          at.set(z_grad + c, share * at(att + c));
          at.add(sums + c, at(z_grad + c));
        });
      }
      a.term.template pass_back<L>(z_grad, row[k].slot, attr_grad_,
                                   weight_grad);
    }
  }

  // The edge term was added both to the keys and to the values.
  template <class L>
  void features_of_dot(int64_t node, Row row, const T* w, const T* ds,
                       Room& room, T* weight_grad) {
    T* sums = room.sums.data();
    auto add_outer = [&](const T* own) {
      for (int64_t head = 0, c = 0; head < heads; ++head, c += channels) {
        for (int64_t d = 0; d < depth; ++d) {
          L::add_times(weight_grad + d * width + c, sums[head * depth + d],
                       own + c, channels);
        }
      }
    };
    a.template sum_features<L>(sums, w, row);
    add_outer(out_grad_[node]);
    a.template sum_features<L>(sums, ds, row);
    add_outer(a.query[node]);
    a.template add_projected<L>(query_grad_[node], sums);
    if (!attr_grad_) return;

    a.template pull_to_features<L>(room.pulled_query.data(), a.query[node]);
    for (int64_t k = 0; k < row.size; ++k) {
      T* out = attr_grad_[row[k].slot];
      L::fill(out, 0, depth);
      for (int64_t at = 0; at < heads * depth; at += depth) {
        L::add_times(out, *w++, &room.pulled_grad[at], depth);
        L::add_times(out, *ds++, &room.pulled_query[at], depth);
      }
    }
  }

  template <class L>
  void at_source(int64_t node, Room& room, T* att_grad) {
    Row row = by_source_[node];
    int64_t size = row.size * heads;
    T *w = room.weights.take(size), *ds = room.grads.take(size);
    T* out = value_grad_[node];
    each_head<T>(heads, [&](auto at) {
      for (int64_t k = 0; k < row.size; ++k) {
        pairs_.expect(row.ahead(k).slot, at.first, 1);
        at.set(w + k * heads, at(pairs_[row[k].slot]));
        at.set(ds + k * heads, at(pairs_[row[k].slot] + heads));
      }
    });
    NeighborSum<L>::into(out, out_grad_, row, w, heads, pairs_);

    if (a.score == kOfEnds) {
      T* sums = room.row.data();
      sum_by_head(sums, ds, row.size);
      add_by_head<L>(att_grad, sums, a.value[node]);
      add_by_head<L>(out, sums, a.att[0]);
      if (!query_grad_) {  // The values were the queries too.
        add_by_head<L>(out, &target_score_grad_[node * heads], a.att[1]);
      }
    } else if (a.score == kAdditive && a.term) {
      additive_at_source<L>(node, row, ds, room);
    } else if (a.score == kAdditive) {
      additive_at_end<L>(out, a.key[node], a.query, row, ds, room, att_grad);
    } else {
      NeighborSum<L>::into(key_grad_[node], a.query, row, ds, heads);
    }
  }

  template <class L>
  void additive_at_source(int64_t node, Row row, const T* ds, Room& room) {
    T *sums = room.row_grad.data(), *out = value_grad_[node];
    int64_t slots = a.graph.num_slots();
    auto entry = [&](int64_t place) {
      return &a.graph.entries[std::min(place, slots - 1)];
    };
    L::fill(sums, 0, width);
    for (int64_t k = 0; k < row.size; ++k) {
      a.query.expect(row.ahead(k).node);
      prefetch(entry(row.far_ahead(k).slot));
      a.term.features.expect(entry(row.ahead(k).slot)->slot);
      int64_t slot = entry(row[k].slot)->slot;
      require(slot < slots);
      const T* other = a.query[row[k].node];
      const T* own =
          a.term.template added_to<L>(a.key[node], slot, room.row.data());
      for (int64_t c = 0; c < width; c += channels) {
        T above = *ds++, below = above * a.factor;
        L::each(channels, [=](auto at) {
          auto z = at(own + c) + at(other + c);
          at.add(sums + c, where(z > 0, at.all(above), at.all(below)));
        });
      }
    }
    L::each(width, [&](auto at) { at.add(out, at(sums) * at(a.att[0])); });
  }

  void sum_by_head(T* out, const T* values, int64_t edges) const {
    each_head<T>(heads, [&](auto at) {
      auto sum = at.all(0);
      for (int64_t k = 0; k < edges; ++k) sum += at(values + k * heads);
      at.set(out, sum);
    });
  }

  template <class L>
  void add_by_head(T* out, const T* factors, const T* row) const {
    for (int64_t c = 0; c < width; c += channels) {
      L::add_times(out + c, *factors++, row + c, channels);
    }
  }

  const Attention<T> a;
  const PackedCSR& by_source_;
  const int64_t heads, width, channels, depth;
  Matrix<T> weights_, out_grad_, weights_grad_, pairs_;
  Matrix<T> value_grad_, key_grad_, query_grad_, att_grad_;
  Matrix<T> attr_grad_, edge_weight_grad_;
  std::vector<T> target_score_grad_;
};

}  // namespace

PYG_ENTRY(pyg_attend_grads, Call) {
  with_type_of(call.out_grad, [&](auto zero) {
    Backward<decltype(zero)>(call).run(call.inputs.num_threads);
  });
}

}  // namespace pyg
