// Farthest point sampling, on the exact distances of `packet.h`.
#include <algorithm>
#include <limits>

#include "../common/abi.h"
#include "../common/parallel.h"
#include "kd_tree.h"

namespace pyg {
namespace {

struct Draw {
  Range points, out;
  int64_t start;  // Within the cloud.
};

struct Farthest {
  Points points;  // In float64.
  int64_t dim;
  Array<const Draw> draws;
  int64_t num_threads;
  Array<int64_t> out;
};

constexpr int64_t kLeafSize = 2 * kLanes;
constexpr int64_t kPointsForAThread = 1024;

// Each node of the tree knows its farthest point. A new sample changes only the
// nodes whose box is nearer to it than that.
class Sampler {
 public:
  void sample(const Farthest& all, const Draw& draw) {
    dim_ = all.dim;
    const double* cloud = all.points.rows<double>(draw.points, dim_);
    count_ = draw.points.size();
    if (draw.out.size() == 0) return;
    require(draw.out.size() <= count_ && is_below(draw.start, count_));
    tree_.build(cloud, count_, dim_, kLeafSize);
    axes_.resize(count_ * dim_);
    for (int64_t i = 0; i < count_; ++i) {
      for (int64_t d = 0; d < dim_; ++d) {
        axes_[d * count_ + i] = tree_.point(i)[d];
      }
    }
    distances_.assign(count_, kInfinity);
    farthest_.clear();
    for (const auto& node : tree_.nodes) {
      farthest_.push_back({kInfinity, node.range.begin});
    }

    const auto& order = tree_.order;
    newest_ = std::find(order.begin(), order.end(), draw.start) - order.begin();
    for (int64_t i = draw.out.begin; i < draw.out.end; ++i) {
      if ((i - draw.out.begin) % 16 == 0) poll_signals(16 * count_ * dim_);
      all.out[i] = draw.points.begin + order[newest_];
      distances_[newest_] = kTaken;
      update(0);
      newest_ = farthest_[0].position;
    }
  }

 private:
  struct Candidate {
    double distance;
    int64_t position;
  };
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();
  static constexpr double kTaken = -1;

  Candidate farther(Candidate a, Candidate b) const {
    if (a.distance != b.distance) return a.distance > b.distance ? a : b;
    return tree_.order[a.position] < tree_.order[b.position] ? a : b;
  }

  double distance_to_box(int64_t node) const {
    const double* point = tree_.point(newest_);
    const double *low = tree_.low(node), *high = tree_.high(node);
    double sum = 0;
    for (int64_t d = 0; d < dim_; ++d) {
      double gap = point[d] - std::min(std::max(point[d], low[d]), high[d]);
      sum += gap * gap;
    }
    return sum;
  }

  void update(int64_t id) {
    const auto& node = tree_.nodes[id];
    bool holds_newest = is_below(newest_ - node.range.begin, node.range.size());
    if (!holds_newest && distance_to_box(id) >= farthest_[id].distance) return;
    if (node.right != 0) {
      update(id + 1);
      update(node.right);
      farthest_[id] = farther(farthest_[id + 1], farthest_[node.right]);
    } else if (farthest_[id].distance == 0 && node.range.size() > kLeafSize) {
      // Points on one spot go by index, and need no pass over them all.
      int64_t& next = farthest_[id].position;
      while (next + 1 < node.range.end && distances_[next] == kTaken) ++next;
      farthest_[id].distance = distances_[next];
    } else {
      farthest_[id] = update_leaf(node.range);
    }
  }

  Candidate update_leaf(Range range) {
    sums_.assign(range.size(), 0);
    double* sums = sums_.data();
    for (int64_t d = 0; d < dim_; ++d) {
      const double* axis = &axes_[d * count_ + range.begin];
      double at = tree_.point(newest_)[d];
      for (int64_t i = 0; i < range.size(); ++i) {
        sums[i] += (axis[i] - at) * (axis[i] - at);
      }
    }
    double* distances = &distances_[range.begin];
    double largest = kTaken;
    for (int64_t i = 0; i < range.size(); ++i) {
      distances[i] = std::min(distances[i], sums[i]);
      largest = std::max(largest, distances[i]);
    }
    Candidate best{kTaken, range.begin};
    for (int64_t i = 0; i < range.size(); ++i) {
      if (distances[i] == largest) {
        best = farther(best, {largest, range.begin + i});
      }
    }
    return best;
  }

  Tree<double> tree_;
  std::vector<double> axes_, distances_, sums_;
  std::vector<Candidate> farthest_;  // [node]
  int64_t dim_ = 0, count_ = 0, newest_ = 0;
};

}  // namespace

PYG_ENTRY(pyg_sample_farthest, Farthest) {
  int64_t done = 0;
  for (int64_t i = 0; i < call.draws.size; ++i) {
    Range out = call.draws[i].out;
    require(done == out.begin && out.begin <= out.end);
    done = out.end;
  }
  require(done == call.out.size);
  std::vector<Sampler> samplers(std::max<int64_t>(
      std::min(call.num_threads, done / kPointsForAThread), 1));
  for_each(call.draws.size, length(samplers), [&](int64_t i, int64_t thread) {
    samplers[thread].sample(call, call.draws[i]);
  });
}

}  // namespace pyg
