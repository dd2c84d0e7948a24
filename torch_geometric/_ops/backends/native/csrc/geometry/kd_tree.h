// A k-d tree over one point cloud.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "../common/abi.h"

namespace pyg {

// The points of all clouds, as rows of float32 or of float64.
struct Points {
  const void* data;
  int64_t size;   // In coordinates.
  int64_t width;  // In bytes.

  template <class T>
  const T* rows(Range range, int64_t dim) const {
    require(width == sizeof(T) && dim > 0 && 0 <= range.begin &&
            range.begin <= range.end && range.end <= size / dim);
    return static_cast<const T*>(data) + range.begin * dim;
  }
};

// Each leaf but the last starts and ends at a multiple of this.
constexpr int64_t kLanes = 16;
// With more axes, a box seldom rules a leaf out.
constexpr int64_t kFewAxes = 12;

template <class T>
class Tree {
 public:
  struct Node {
    Range range;
    int64_t right;  // Zero for a leaf. The left child follows its parent.
    int64_t axis;
    T split;
    int64_t lowest_index;
  };

  std::vector<Node> nodes;
  std::vector<T> points;       // In the order of the leaves.
  std::vector<int64_t> order;  // Where each of them was in the cloud.

  void build(const T* cloud, int64_t count, int64_t dim, int64_t leaf_size) {
    dim_ = dim;
    leaf_size_ = leaf_size;
    points.assign(cloud, cloud + count * dim);
    for (T value : points) require(std::isfinite(value));
    order.resize(count);
    std::iota(order.begin(), order.end(), 0);
    nodes.clear();
    boxes_.clear();
    if (count > 0) add_node({0, count});
  }

  int64_t dim() const { return dim_; }
  const T* point(int64_t position) const { return &points[position * dim_]; }
  const T* low(int64_t node) const { return &boxes_[2 * node * dim_]; }
  const T* high(int64_t node) const { return low(node) + dim_; }

  // Such a node is a leaf of any size, and holds its points by index.
  bool is_one_spot(int64_t node) const {
    return std::equal(low(node), high(node), high(node));
  }

  // The points of a leaf that can be among the `wanted` nearest.
  Range candidates(int64_t leaf, int64_t wanted) const {
    Range range = nodes[leaf].range;
    if (range.size() <= wanted || !is_one_spot(leaf)) return range;
    return {range.begin, range.begin + wanted};
  }

 private:
  struct Key {
    T value;
    int64_t position;
  };

  void add_node(Range range) {
    int64_t node = length(nodes), axis = add_box(range);
    nodes.push_back({range, 0, axis, 0, 0});
    if (is_one_spot(node)) {
      std::sort(order.begin() + range.begin, order.begin() + range.end);
    } else if (range.size() > leaf_size_) {
      int64_t half = (range.size() / 2 + kLanes - 1) / kLanes * kLanes;
      nodes[node].split = divide(range, half, axis);
      add_node({range.begin, range.begin + half});
      nodes[node].right = length(nodes);
      add_node({range.begin + half, range.end});
    }
    int64_t right = nodes[node].right;
    nodes[node].lowest_index =
        right != 0
            ? std::min(nodes[node + 1].lowest_index, nodes[right].lowest_index)
            : *std::min_element(order.begin() + range.begin,
                                order.begin() + range.end);
  }

  // Returns the axis along which the box is widest.
  int64_t add_box(Range range) {
    boxes_.resize(boxes_.size() + 2 * dim_);
    T *high = boxes_.data() + boxes_.size() - dim_, *low = high - dim_;
    int64_t axis = 0;
    for (int64_t d = 0; d < dim_; ++d) low[d] = high[d] = point(range.begin)[d];
    for (int64_t begin = range.begin; begin < range.end; begin += 64) {
      int64_t end = std::min(begin + 64, range.end);
      for (int64_t d = 0; d < dim_; ++d) {
        T least = low[d], most = high[d];
        for (int64_t i = begin; i < end; ++i) {
          least = std::min(least, point(i)[d]);
          most = std::max(most, point(i)[d]);
        }
        low[d] = least;
        high[d] = most;
      }
    }
    for (int64_t d = 1; d < dim_; ++d) {
      if (high[d] - low[d] > high[axis] - low[axis]) axis = d;
    }
    return axis;
  }

  // Moves the `half` lowest points to the front, and returns the next value.
  T divide(Range range, int64_t half, int64_t axis) {
    keys_.resize(range.size());
    for (int64_t i = 0; i < range.size(); ++i) {
      keys_[i] = {point(range.begin + i)[axis], range.begin + i};
    }
    std::nth_element(keys_.begin(), keys_.begin() + half, keys_.end(),
                     [](Key a, Key b) { return a.value < b.value; });

    int64_t middle = range.begin + half, other = half;
    for (int64_t i = 0; i < half; ++i) {
      if (keys_[i].position < middle) continue;
      while (keys_[other].position >= middle) ++other;
      int64_t a = keys_[i].position, b = keys_[other++].position;
      std::swap(order[a], order[b]);
      std::swap_ranges(&points[a * dim_], &points[a * dim_] + dim_,
                       &points[b * dim_]);
    }
    return keys_[half].value;
  }

  std::vector<T> boxes_;
  std::vector<Key> keys_;
  int64_t dim_ = 0, leaf_size_ = 0;
};

}  // namespace pyg
