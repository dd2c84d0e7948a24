// The inputs of attention, and its three kinds of score.
#pragma once

#include "edge_term.h"
#include "softmax.h"
#include "spmm.h"

namespace pyg {

enum Score : int64_t { kOfEnds, kAdditive, kDot };

// `_ops/message/attention.py` says what each kind of score takes.
struct AttentionInputs {
  PackedCSR by_target;
  int64_t score, heads;
  Table value, key, query, att, edge_attr, edge_weight, keep;
  Array<const double> factor;
  int64_t sorts_weights;
  int64_t num_threads;
};

template <class T>
struct Attention {
  const PackedCSR& graph;
  int64_t score, heads, width, channels;
  Matrix<T> value, key, query, att, keep;
  Matrix<T> edge_scores;
  EdgeTerm<T> term;
  T factor;  // The slope of the leaky ReLU, or the scale of the dot product.
  bool sorts_weights;
  std::vector<T> source_scores, target_scores;

  explicit Attention(const AttentionInputs& in)
      : graph(in.by_target),
        score(in.score),
        heads(in.heads),
        width(in.value.width),
        term(score == kOfEnds ? Table{} : in.edge_attr, in.edge_weight,
             graph.num_slots(), width) {
    require(is_below(score, 3) && in.factor.size == 1 && graph.count() >= 0);
    require(bool(term) == bool(term.weight));
    require_heads(heads, width);
    channels = width / heads;
    factor = static_cast<T>(in.factor[0]);
    value = in.value.as<T>(graph.num_others, width);
    key = score == kDot ? in.key.as<T>(graph.num_others, width) : value;
    query = (in.query ? in.query : in.value).as<T>(graph.count(), width);
    sorts_weights = in.sorts_weights;
    keep = in.keep.if_given<T>(graph.num_slots(), heads);
    if (score != kDot) att = in.att.as<T>(score == kOfEnds ? 2 : 1, width);
    if (score == kOfEnds) {
      edge_scores = in.edge_attr.if_given<T>(graph.num_slots(), heads);
      score_nodes(in.num_threads);
    }
  }

  // The scores before the leaky ReLU.
  void sum_of_ends(T* out, int64_t node, Row row) const {
    if (edge_scores) read_slots(out, edge_scores, row);
    each_head<T>(heads, [&](auto at) {
      auto own = at(target_scores.data() + node * heads);
      for (int64_t k = 0; k < row.size; ++k) {
        auto sum = at(source_scores.data() + row[k].node * heads) + own;
        at.set(out + k * heads, edge_scores ? sum + at(out + k * heads) : sum);
      }
    });
  }

  template <class L>
  void additive_scores(T* out, int64_t node, Row row, T* room) const {
    const T *own = query[node], *weights = att[0], slope = factor;
    for (int64_t k = 0; k < row.size; ++k) {
      key.expect(row.ahead(k).node);
      term.features.expect(row.ahead(k).slot);
      const T* other =
          term.template added_to<L>(key[row[k].node], row[k].slot, room);
      L::sum_by_head(out + k * heads, heads, channels, [&](auto at) {
        auto z = at(other) + at(own);
        return where(z > 0, z, z * slope) * at(weights);
      });
    }
  }

  // The dot product is linear in the edge term. So its weight is applied once
  // at the target, to values that are [heads, features].

  template <class L>
  void pull_to_features(T* out, const T* own) const {
    for (int64_t c = 0; c < width; c += channels) {
      for (int64_t d = 0; d < term.depth(); ++d) {
        *out++ = L::dot(own + c, term.weight[d] + c, channels);
      }
    }
  }

  template <class L>
  void add_feature_dots(T* dots, const T* pulled, Row row) const {
    int64_t depth = term.depth();
    for (int64_t k = 0; k < row.size; ++k) {
      term.features.expect(row.ahead(k).slot);
      for (int64_t head = 0; head < heads; ++head) {
        *dots++ +=
            L::dot(pulled + head * depth, term.features[row[k].slot], depth);
      }
    }
  }

  template <class L>
  void sum_features(T* sums, const T* weights, Row row) const {
    int64_t depth = term.depth();
    L::fill(sums, 0, heads * depth);
    for (int64_t k = 0; k < row.size; ++k) {
      for (int64_t head = 0; head < heads; ++head) {
        L::add_times(sums + head * depth, *weights++,
                     term.features[row[k].slot], depth);
      }
    }
  }

  template <class L>
  void add_projected(T* out, const T* sums) const {
    for (int64_t c = 0; c < width; c += channels) {
      for (int64_t d = 0; d < term.depth(); ++d) {
        L::add_times(out + c, *sums++, term.weight[d] + c, channels);
      }
    }
  }

  template <class L>
  void read_weights(T* out, Matrix<T> weights, Row row) const {
    if (!sorts_weights) return read_slots(out, weights, row);
    L::copy(out, weights[row.start], row.size * heads);
  }

  template <class L>
  void write_weights(Matrix<T> out, const T* weights, Row row) const {
    if (!sorts_weights) return write_slots(out, weights, row);
    L::copy(out[row.start], weights, row.size * heads);
  }

  // Applies dropout to values in the order of the row.
  template <class L>
  void drop(T* values, Row row, Scratch<T>& scratch) const {
    if (!keep) return;
    T* kept = scratch.take(row.size * heads);
    read_slots(kept, keep, row);
    L::each(row.size * heads,
            [=](auto at) { at.set(values, at(values) * at(kept)); });
  }

 private:
  void score_nodes(int64_t num_threads) {
    constexpr int64_t kBlock = 1024;
    source_scores.resize(graph.num_others * heads);
    target_scores.resize(graph.count() * heads);
    int64_t size = std::max(graph.num_others, graph.count());
    auto work = [&](int64_t block, int64_t) {
      on_lanes<T>([&](auto lanes) {
        auto score_end = [&](T* out, const T* x, const T* weights) {
          lanes.sum_by_head(out, heads, channels,
                            [=](auto at) { return at(x) * at(weights); });
        };
        for (int64_t i = block * kBlock; i < (block + 1) * kBlock; ++i) {
          if (i < graph.num_others) {
            score_end(&source_scores[i * heads], value[i], att[0]);
          }
          if (i < graph.count()) {
            score_end(&target_scores[i * heads], query[i], att[1]);
          }
        }
      });
    };
    for_each(size / kBlock + 1, threads_for(size, width, num_threads), work);
  }
};

}  // namespace pyg
