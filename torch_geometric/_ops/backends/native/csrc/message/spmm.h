// The loops over the edges of one row. Its values are [edges, heads].
#pragma once

#include "csr.h"

namespace pyg {

// A table with a row for each slot is read or written at random. The long loops
// ask for its rows well ahead, so that the short ones never wait.
template <class T>
void expect_slot(Matrix<T> upcoming, Row row, int64_t k) {
  if (upcoming) upcoming.expect(row.far_ahead(k).slot, 0, 1);
}

// The term of a weighted sum, at some columns after the `first`.
struct Product {
  template <class At, class T, class V>
  V operator()(At, int64_t /* first */, T weight, V other) const {
    return weight * other;
  }
};

// Sums a term of the row of `x` at each other end, and of that edge's weight.
template <class L, class Term = Product>
class NeighborSum {
  using T = typename L::T;

 public:
  static void into(T* out, const Matrix<T>& x, Row row, const T* weights,
                   int64_t heads, Matrix<T> upcoming = {}, Term term = {}) {
    L::call([&] {
      int64_t channels = x.width / heads;
      for (int64_t head = 0; head < heads;) {
        head += NeighborSum{out, x, row, weights + head, heads, upcoming, term}
                    .add_heads(head * channels, channels, heads - head);
      }
    });
  }

  T* out;
  Matrix<T> x;
  Row row;
  const T* weights;
  int64_t heads;
  Matrix<T> upcoming;
  Term term;

 private:
  // Returns how many heads it has done.
  int64_t add_heads(int64_t c, int64_t channels, int64_t most) const {
    constexpr int64_t kCount = L::kCount;
    if (channels == 4 * kCount && most >= 2) return tile<2, 4>(c);
    if (channels == 2 * kCount && most >= 4) return tile<4, 2>(c);
    if (channels == kCount && most >= 4) return tile<4, 1>(c);
    int64_t end = c + channels;
    for (; c + 8 * kCount <= end; c += 8 * kCount) tile<1, 8>(c);
    for (; c + 4 * kCount <= end; c += 4 * kCount) tile<1, 4>(c);
    for (; c + 2 * kCount <= end; c += 2 * kCount) tile<1, 2>(c);
    // The last vector may give some columns their sum again.
    for (; c < end && channels >= kCount; c += kCount) {
      tile<1, 1>(std::min(c, end - kCount));
    }
    for (; c < end; ++c) column(c);
    return 1;
  }

  // As many columns as the registers hold.
  template <int kHeads, int kVectorsInHead>
  int64_t tile(int64_t first) const {
    constexpr int kVectors = kHeads * kVectorsInHead;
    typename L::V sums[kVectors] = {};
    for (int64_t k = 0; k < row.size; ++k) {
      x.expect(row.ahead(k).node, first, kVectors * L::kCount);
      if (first == 0) expect_slot(upcoming, row, k);
      const T* values = x[row[k].node] + first;
      PYG_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        typename L::At at{v * L::kCount};
        sums[v] += term(at, first, weights[k * heads + v / kVectorsInHead],
                        at(values));
      }
    }
    PYG_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      typename L::At{v * L::kCount}.set(out + first, sums[v]);
    }
    return kHeads;
  }

  void column(int64_t c) const {
    T sum = 0;
    for (int64_t k = 0; k < row.size; ++k) {
      sum += term(Columns<T, T>{0}, c, weights[k * heads], x[row[k].node][c]);
    }
    out[c] = sum;
  }
};

// The dot product of `own` with the row of `x` at each other end, by head.
template <class L, class T>
void neighbor_dots(T* out, Matrix<T> x, Row row, const T* own, int64_t heads,
                   Matrix<T> upcoming) {
  int64_t channels = x.width / heads;
  for (int64_t k = 0; k < row.size; ++k) {
    const T* other = x[row[k].node];
    expect_slot(upcoming, row, k);
    x.expect(row.ahead(k).node);
    L::sum_by_head(out + k * heads, heads, channels,
                   [=](auto at) { return at(own) * at(other); });
  }
}

// Copies the rows of a matrix with one for each edge, into the row's order.
template <class T>
void read_slots(T* out, Matrix<T> values, Row row) {
  each_head<T>(values.width, [=](auto at) {
    for (int64_t k = 0; k < row.size; ++k) {
      values.expect(row.ahead(k).slot, at.first, 1);
      at.set(out + k * values.width, at(values[row[k].slot]));
    }
  });
}

template <class T>
void write_slots(Matrix<T> out, const T* values, Row row) {
  each_head<T>(out.width, [=](auto at) {
    for (int64_t k = 0; k < row.size; ++k) {
      out.expect(row.ahead(k).slot, at.first, 1);
      at.set(out[row[k].slot], at(values + k * out.width));
    }
  });
}

}  // namespace pyg
