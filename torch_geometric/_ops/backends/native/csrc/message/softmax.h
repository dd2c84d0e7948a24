// The softmax over the edges of one row, whose values are [edges, heads].
#pragma once

#include "spmm.h"

namespace pyg {

// `scores` is from a `Scratch`. A head that is all -inf gives zeros.
template <class L, class T>
void softmax_in_place(T* scores, int64_t edges, int64_t heads) {
  int64_t size = edges * heads;
  T* end = scores + size;

  each_head<T>(heads, [=](auto at) {
    auto peak = at.all(std::numeric_limits<T>::lowest());
    for (T* s = scores; s < end; s += heads) {
      peak = where(at(s) > peak, at(s), peak);
    }
    for (T* s = scores; s < end; s += heads) at.set(s, at(s) - peak);
  });
  typename L::At{size}.set(scores, L::At::all(0));
  for (int64_t c = 0; c < size; c += L::kCount) {
    typename L::At at{c};
    at.set(scores, L::exp(at(scores)));
  }
  each_head<T>(heads, [=](auto at) {
    auto total = at.all(0);
    for (T* s = scores; s < end; s += heads) total += at(s);
    total = where(total == 0, at.all(1), total);
    for (T* s = scores; s < end; s += heads) at.set(s, at(s) / total);
  });
}

// Turns the gradient of the weights into that of the scores.
template <class T>
void softmax_backward_in_place(T* grad, const T* weights, int64_t edges,
                               int64_t heads) {
  int64_t size = edges * heads;
  each_head<T>(heads, [=](auto at) {
    auto mean = at.all(0);
    for (int64_t i = 0; i < size; i += heads) {
      mean += at(grad + i) * at(weights + i);
    }
    for (int64_t i = 0; i < size; i += heads) {
      at.set(grad + i, (at(grad + i) - mean) * at(weights + i));
    }
  });
}

// Multiplies by the derivative of a leaky ReLU at `z`, with no branch.
template <class L, class T>
void times_slopes(T* values, const T* z, T slope, int64_t size) {
  L::each(size, [=](auto at) {
    at.set(values, at(values) * where(at(z) > 0, at.all(1), at.all(slope)));
  });
}

}  // namespace pyg
