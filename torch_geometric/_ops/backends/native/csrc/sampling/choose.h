// Draws some of one node's edges. `reference/choose.py` draws the same ones.
#pragma once

#include <algorithm>
#include <cmath>

#include "../common/abi.h"
#include "../common/rng.h"

namespace pyg {

class Chooser {
 public:
  // Each of these writes at most `count` edges, and returns the end of them.

  static int64_t* all(Range edges, int64_t* out) {
    for (int64_t edge = edges.begin; edge < edges.end; ++edge) *out++ = edge;
    return out;
  }

  static int64_t* with_repeats(Range edges, int64_t count, Stream stream,
                               int64_t* out) {
    for (int64_t i = 0; i < count; ++i) *out++ = stream.within(i, edges);
    return out;
  }

  // Floyd's algorithm, for fewer edges than there are.
  int64_t* distinct(Range edges, int64_t count, Stream stream, int64_t* out) {
    if (edges.size() <= 64) return distinct_of_few(edges, count, stream, out);
    if (length(is_taken_) < edges.size()) is_taken_.resize(edges.size());
    unsigned char* is_taken = is_taken_.data();
    for (int64_t i = 0; i < count; ++i) {
      int64_t last = edges.size() - count + i;
      int64_t drawn = stream.within(i, {0, last + 1});
      drawn += (last - drawn) * is_taken[drawn];
      is_taken[drawn] = 1;
      out[i] = edges.begin + drawn;
    }
    for (int64_t i = 0; i < count; ++i) is_taken[out[i] - edges.begin] = 0;
    return out + count;
  }

  // `mass` is the running total of the weights as integers: see `CSCGraph`.
  int64_t* by_weight(Range edges, int64_t count, bool replace, Stream stream,
                     const double* weight, const uint64_t* mass, int64_t* out) {
    int64_t size = edges.size();
    mass += edges.begin;
    if (!replace && count >= size) {
      for (int64_t i = 0; i < size; ++i) {
        if (mass[i + 1] != mass[i]) *out++ = edges.begin + i;
      }
      return out;
    }

    if (length(removed_) <= size) removed_.resize(size + 1);
    uint64_t left = mass[size] - mass[0];
    int64_t* first = out;
    for (int64_t i = 0; i < count && left > 0; ++i) {
      if (left >> kFineBits < static_cast<uint64_t>(size)) {
        put_back(edges, first, out);
        mass = rescaled(edges, weight, first, replace ? first : out);
        left = mass[size];
      }
      int64_t drawn = locate(stream.below(i, left), mass, size);
      *out++ = edges.begin + drawn;
      if (replace) continue;

      uint64_t taken = mass[drawn + 1] - mass[drawn];
      for (int64_t k = drawn + 1; k <= size; k += k & -k) removed_[k] += taken;
      left -= taken;
    }
    if (!replace) put_back(edges, first, out);
    return out;
  }

 private:
  static constexpr int kFineBits = 16;

  // The point lies on a line from which the taken edges are cut out.
  int64_t locate(uint64_t point, const uint64_t* mass, int64_t size) const {
    int64_t step = 1, passed = 0;
    while (2 * step < size) step *= 2;
    for (; step > 0; step /= 2) {
      int64_t next = std::min(passed + step, size);
      uint64_t span = mass[next] - mass[passed] - removed_[next];
      bool goes_on = (next < size) & (span <= point);
      point -= goes_on ? span : 0;
      passed += goes_on ? step : 0;
    }
    return passed;
  }

  void put_back(Range edges, const int64_t* taken, const int64_t* end) {
    for (; taken < end; ++taken) {
      int64_t k = *taken - edges.begin + 1;
      for (; k <= edges.size() && removed_[k] != 0; k += k & -k)
        removed_[k] = 0;
    }
  }

  // The same draws, with the marks in one register.
  static int64_t* distinct_of_few(Range edges, int64_t count, Stream stream,
                                  int64_t* out) {
    uint64_t taken = 0;
    for (int64_t i = 0; i < count; ++i) {
      int64_t last = edges.size() - count + i;
      int64_t drawn = stream.within(i, {0, last + 1});
      drawn += (last - drawn) * static_cast<int64_t>(taken >> drawn & 1);
      taken |= uint64_t{1} << drawn;
      out[i] = edges.begin + drawn;
    }
    return out + count;
  }

  // The weights that are left are too small for the scale of those taken.
  const uint64_t* rescaled(Range edges, const double* weight,
                           const int64_t* taken, const int64_t* end) {
    weights_.assign(weight + edges.begin, weight + edges.end);
    for (; taken < end; ++taken) weights_[*taken - edges.begin] = 0;
    double largest = 0;
    for (double value : weights_) {
      require(std::isfinite(value) && value >= 0);
      largest = std::max(largest, value);
    }
    int bits;
    std::frexp(static_cast<double>(edges.size()), &bits);
    mass_.assign(1, 0);
    for (double value : weights_) {
      double share = value > 0 ? std::ldexp(value / largest, 62 - bits) : 0;
      mass_.push_back(mass_.back() + static_cast<uint64_t>(share) +
                      (value > 0));
    }
    return mass_.data();
  }

  std::vector<unsigned char> is_taken_;  // All zero between two calls.
  std::vector<uint64_t> removed_;  // A Fenwick tree of the mass that is taken.
  std::vector<double> weights_;
  std::vector<uint64_t> mass_;
};

}  // namespace pyg
