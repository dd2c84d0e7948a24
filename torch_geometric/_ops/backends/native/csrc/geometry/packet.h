// Finds the nearest points of sixteen queries at once, one in each lane.
//
// The search runs on fast distances in the points' own type. Only where two of
// these are too close to tell apart is the exact one taken: a sum in float64,
// axis by axis. So the result is the same for any vector width.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "../common/abi.h"
#include "../common/simd.h"
#include "exact_search.h"
#include "kd_tree.h"

namespace pyg {

template <class T>
class Packet {
 public:
  // Looks for the `wanted` nearest points that are closer than `reach`.
  void search(const Tree<T>& tree, const T* queries, int64_t count, int64_t dim,
              int64_t wanted, double reach) {
    tree_ = &tree;
    queries_ = queries;
    dim_ = dim;
    wanted_ = next_cut_ = wanted;
    next_count_ = 32 * (wanted + kLanes);
    crowded_ = 0;
    reach_ = reach;
    slack_ = 1 + 4 * T(dim + 4) * std::numeric_limits<T>::epsilon();
    tiny_ = T(dim) * std::numeric_limits<T>::min();
    middle_ = queries + count / 2 * dim;

    axes_.resize(dim);
    bool is_endless = reach >= std::numeric_limits<T>::max();
    T start = is_endless ? kInfinity : widened(static_cast<T>(reach));
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      const T* query = queries + std::min(lane, count - 1) * dim;
      for (int64_t d = 0; d < dim; ++d) axes_[d][lane] = query[d];
      bound_[lane] = lane < count ? start : -1;
      found_[lane].clear();
    }
    met_.clear();
    met_positions_.clear();
    best_.clear();
    on_vectors<64>([&](auto bytes) { visit_all(bytes); });
  }

  // Nearest first, and the lower index first in a tie. Some may be too many.
  const std::vector<Neighbor>& neighbors_of(int64_t lane) {
    std::vector<Neighbor>& found = found_[lane];
    if (crowded_ >> lane & 1) {
      ExactSearch<T>(*tree_, queries_ + lane * dim_, wanted_, reach_, found);
      return found;
    }
    sort_by_distance(found);
    auto is_before = [&](const Neighbor& a, const Neighbor& b) {
      return a.distance != b.distance
                 ? a.distance < b.distance
                 : tree_->order[a.position] < tree_->order[b.position];
    };
    for (int64_t begin = 0, end; begin < length(found); begin = end) {
      auto top = [&] { return widened(T(found[end - 1].distance)); };
      end = begin + 1;
      while (end < length(found) && found[end].distance <= top()) ++end;
      if (end == begin + 1 && top() < reach_) continue;
      for (int64_t i = begin; i < end; ++i) {
        found[i].distance = exact_distance(
            queries_ + lane * dim_, tree_->point(found[i].position), dim_);
      }
      std::sort(found.begin() + begin, found.begin() + end, is_before);
    }
    while (!found.empty() && found.back().distance >= reach_) found.pop_back();
    return found;
  }

 private:
  struct alignas(64) ByLane {
    T values[kLanes];

    T& operator[](int64_t lane) { return values[lane]; }
    const T& operator[](int64_t lane) const { return values[lane]; }
  };

  static constexpr T kInfinity = std::numeric_limits<T>::infinity();
  static constexpr int kAtOnce = 4, kMaxToRank = 64;
  // Up to here, each lane keeps its best distances in order.
  static constexpr int64_t kMaxInOrder = 160;

  // A point with a larger fast distance than this is truly further away.
  T widened(T distance) const { return distance * slack_ + tiny_; }

  template <class Bytes>
  PYG_INLINE void visit_all(Bytes bytes) {
    int64_t stack[128], depth = 0;
    if (!tree_->nodes.empty()) stack[depth++] = 0;
    while (depth > 0) {
      int64_t id = stack[--depth];
      if (!reaches_box(id, bytes)) continue;
      const auto& node = tree_->nodes[id];
      if (node.right == 0) {
        visit_leaf(tree_->candidates(id, wanted_), bytes);
        if (length(met_) >= next_count_) drop_crowded_lanes();
      } else {
        bool is_left_nearer = middle_[node.axis] < node.split;
        stack[depth++] = is_left_nearer ? node.right : id + 1;
        stack[depth++] = is_left_nearer ? id + 1 : node.right;
      }
    }

    for (int64_t i = 0; i < length(met_); ++i) {
      for (unsigned mask = within(met_[i]); mask != 0; mask &= mask - 1) {
        int lane = lowest_bit(mask);
        found_[lane].push_back({met_[i][lane], met_positions_[i]});
      }
    }
  }

  PYG_INLINE unsigned within(const ByLane& distance) const {
    static constexpr unsigned kBits[kLanes] = {
        1,   2,   4,    8,    16,   32,   64,    128,
        256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    unsigned mask = 0;
    PYG_LANES_INTO_MASK
    for (int lane = 0; lane < kLanes; ++lane) {
      mask |= kBits[lane] & (0u - (distance[lane] <= bound_[lane]));
    }
    return mask;
  }

  template <class Bytes>
  PYG_INLINE bool reaches_box(int64_t node, Bytes bytes) const {
    const T *lows = tree_->low(node), *highs = tree_->high(node);
    ByLane sum{};
    for (int64_t d = 0; d < dim_; ++d) {
      const T low = lows[d], high = highs[d], *axis = axes_[d].values;
      PYG_LANES
      for (int lane = 0; lane < kLanes; ++lane) {
        T at = axis[lane], inside = at < low ? low : at;
        T gap = at - (inside > high ? high : inside);
        sum[lane] = add_square(sum[lane], gap, bytes);
      }
    }
    return within(sum) != 0;
  }

  template <class Bytes>
  PYG_INLINE void visit_leaf(Range range, Bytes bytes) {
    for (int64_t first = range.begin; first < range.end; first += kAtOnce) {
      auto point = [&](int i) {
        return tree_->point(std::min(first + i, range.end - 1));
      };
      const T *p0 = point(0), *p1 = point(1), *p2 = point(2), *p3 = point(3);
      ByLane sums[kAtOnce], least;
      PYG_LANES
      for (int lane = 0; lane < kLanes; ++lane) {
        sums[0][lane] = sums[1][lane] = sums[2][lane] = sums[3][lane] = 0;
      }
      for (int64_t d = 0; d < dim_; ++d) {
        const T a = p0[d], b = p1[d], c = p2[d], e = p3[d];
        const T* axis = axes_[d].values;
        PYG_LANES
        for (int lane = 0; lane < kLanes; ++lane) {
          sums[0][lane] = add_square(sums[0][lane], axis[lane] - a, bytes);
          sums[1][lane] = add_square(sums[1][lane], axis[lane] - b, bytes);
          sums[2][lane] = add_square(sums[2][lane], axis[lane] - c, bytes);
          sums[3][lane] = add_square(sums[3][lane], axis[lane] - e, bytes);
        }
      }
      PYG_LANES
      for (int lane = 0; lane < kLanes; ++lane) {
        least[lane] = lower(lower(sums[0][lane], sums[1][lane]),
                            lower(sums[2][lane], sums[3][lane]));
      }
      if (within(least) == 0) continue;
      for (int i = 0; i < kAtOnce && first + i < range.end; ++i) {
        if (within(sums[i]) != 0) meet(first + i, sums[i]);
      }
    }
  }

  static T lower(T a, T b) { return a < b ? a : b; }
  static T higher(T a, T b) { return a > b ? a : b; }

  PYG_INLINE void meet(int64_t position, ByLane& distance) {
    met_.push_back(distance);
    met_positions_.push_back(position);
    if (wanted_ > kMaxInOrder) {
      if (length(met_) >= next_cut_) cut_by_selection();
      return;
    }
    for (ByLane& rank : best_) {
      PYG_LANES
      for (int lane = 0; lane < kLanes; ++lane) {
        T held = rank[lane], offered = distance[lane];
        rank[lane] = lower(held, offered);
        distance[lane] = higher(held, offered);
      }
    }
    if (length(best_) < wanted_) best_.push_back(distance);
    if (length(best_) < wanted_) return;
    const ByLane last = best_.back();
    PYG_LANES
    for (int lane = 0; lane < kLanes; ++lane) {
      bound_[lane] = lower(bound_[lane], widened(last[lane]));
    }
  }

  // Seen from far away, all points are too close to tell apart. With many axes
  // the tree rules out few, and the exact search would gain nothing.
  void drop_crowded_lanes() {
    next_count_ *= 2;
    if (dim_ > kFewAxes) return;
    if (wanted_ > kMaxInOrder) cut_by_selection();
    for (int lane = 0; lane < kLanes; ++lane) {
      int64_t count = 0;
      for (const ByLane& met : met_) count += met[lane] <= bound_[lane];
      if (count <= 2 * wanted_ + 32) continue;
      crowded_ |= 1u << lane;
      bound_[lane] = -1;
    }
  }

  void cut_by_selection() {
    std::vector<T> column(met_.size());
    for (int lane = 0; lane < kLanes; ++lane) {
      for (int64_t i = 0; i < length(met_); ++i) column[i] = met_[i][lane];
      auto last = column.begin() + wanted_ - 1;
      std::nth_element(column.begin(), last, column.end());
      bound_[lane] = lower(bound_[lane], widened(*last));
    }
    next_cut_ = length(met_) + length(met_) / 2;
  }

  // A short list is sorted by counting ranks, which needs no branch.
  static void sort_by_distance(std::vector<Neighbor>& found) {
    if (length(found) > kMaxToRank) {
      return std::sort(found.begin(), found.end(), [](Neighbor a, Neighbor b) {
        return a.distance < b.distance;
      });
    }
    int count = static_cast<int>(found.size()), padded = (count + 7) / 8 * 8;
    T keys[kMaxToRank];
    int64_t positions[kMaxToRank];
    int taken[kMaxToRank] = {};  // Equal distances share a rank.
    for (int i = 0; i < count; ++i) {
      keys[i] = static_cast<T>(found[i].distance);
      positions[i] = found[i].position;
    }
    std::fill(keys + count, keys + padded, kInfinity);
    for (int i = 0; i < count; ++i) {
      int rank = 0;
      for (int j = 0; j < padded; ++j) rank += keys[j] < keys[i];
      found[rank + taken[rank]++] = {keys[i], positions[i]};
    }
  }

  ByLane bound_{};
  const Tree<T>* tree_ = nullptr;
  const T *queries_ = nullptr, *middle_ = nullptr;
  int64_t dim_ = 0, wanted_ = 0, next_cut_ = 0, next_count_ = 0;
  unsigned crowded_ = 0;  // The lanes that are left to `ExactSearch`.
  double reach_ = 0;
  T slack_ = 0, tiny_ = 0;
  std::vector<ByLane> axes_, best_;
  // Each point that was within some lane's bound when it was visited.
  std::vector<ByLane> met_;
  std::vector<int64_t> met_positions_;
  std::vector<Neighbor> found_[kLanes];
};

}  // namespace pyg
