// What an edge's features add to a row: themselves, or their projection.
#pragma once

#include "csr.h"

namespace pyg {

template <class T>
struct EdgeTerm {
  Matrix<T> features;  // [slots, D]
  Matrix<T> weight;    // [D, width]. Without it, D is the width.
  int64_t width;

  EdgeTerm(const Table& attr, const Table& projection, int64_t num_slots,
           int64_t row_width)
      : features(
            attr.if_given<T>(num_slots, projection ? attr.width : row_width)),
        weight(projection.if_given<T>(attr.width, row_width)),
        width(row_width) {
    require(features || !weight);
  }

  explicit operator bool() const { return bool(features); }

  int64_t depth() const { return weight ? features.width : 0; }

  // Returns `row` plus the term, which it may write into `room`.
  template <class L>
  const T* added_to(const T* row, int64_t slot, T* room) const {
    if (!features) return row;
    const T* own = features[slot];
    if (!weight) {
      L::each(width, [=](auto at) { at.set(room, at(row) + at(own)); });
      return room;
    }
    // Four vectors at once share the work of reading a feature.
    const int64_t size = depth(), step = 4 * L::kCount;
    int64_t c = 0;
    for (; c + step <= width; c += step) {
      typename L::V sums[4] = {};
      for (int64_t d = 0; d < size; ++d) {
        PYG_UNROLL
        for (int v = 0; v < 4; ++v) {
          sums[v] += own[d] * typename L::At{v * L::kCount}(weight[d] + c);
        }
      }
      PYG_UNROLL
      for (int v = 0; v < 4; ++v) {
        typename L::At at{c + v * L::kCount};
        at.set(room, at(row) + sums[v]);
      }
    }
    L::each(width - c, [&](auto at) {
      auto sum = at.all(0);
      for (int64_t d = 0; d < size; ++d) sum += own[d] * at(weight[d] + c);
      at.set(room + c, at(row + c) + sum);
    });
    return room;
  }

  // Passes the gradient of one edge's term on to its features and the weight.
  template <class L>
  void pass_back(const T* grad, int64_t slot, const Matrix<T>& features_grad,
                 T* weight_grad) const {
    if (!weight && features_grad) {
      std::copy_n(grad, width, features_grad[slot]);
    }
    for (int64_t d = 0; d < depth(); ++d) {
      L::add_times(weight_grad + d * width, features[slot][d], grad, width);
      if (features_grad)
        features_grad[slot][d] = L::dot(weight[d], grad, width);
    }
  }
};

}  // namespace pyg
