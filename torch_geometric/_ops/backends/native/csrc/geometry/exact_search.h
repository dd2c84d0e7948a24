// Finds the nearest points of one query, on exact distances alone.
#pragma once

#include <algorithm>

#include "kd_tree.h"

namespace pyg {

struct Neighbor {
  double distance;  // Squared, as all distances here.
  int64_t position;
};

template <class T>
double exact_distance(const T* query, const T* point, int64_t dim) {
  double sum = 0;
  for (int64_t d = 0; d < dim; ++d) {
    double gap = double{query[d]} - double{point[d]};
    sum += gap * gap;
  }
  return sum;
}

// Fills `found`, nearest first and the lower index first in a tie.
template <class T>
class ExactSearch {
 public:
  ExactSearch(const Tree<T>& tree, const T* query, int64_t wanted, double reach,
              std::vector<Neighbor>& found)
      : tree_(tree), query_(query), wanted_(wanted), reach_(reach) {
    visit(0, rank_of_box(0));
    std::sort_heap(best_.begin(), best_.end());
    found.clear();
    for (auto [rank, position] : best_) found.push_back({rank.first, position});
  }

 private:
  using Rank = std::pair<double, int64_t>;  // A distance, and then an index.

  // No point in the box ranks before this.
  Rank rank_of_box(int64_t node) const {
    double sum = 0;
    for (int64_t d = 0; d < tree_.dim(); ++d) {
      T inside = std::clamp(query_[d], tree_.low(node)[d], tree_.high(node)[d]);
      double gap = double{query_[d]} - double{inside};
      sum += gap * gap;
    }
    return {sum, tree_.nodes[node].lowest_index};
  }

  bool may_enter(Rank rank) const {
    return rank.first < reach_ &&
           (length(best_) < wanted_ || rank < best_.front().first);
  }

  void visit(int64_t id, Rank rank) {
    if (!may_enter(rank)) return;
    const auto& node = tree_.nodes[id];
    if (node.right == 0) return visit_leaf(tree_.candidates(id, wanted_));
    Rank left = rank_of_box(id + 1), right = rank_of_box(node.right);
    if (left < right) visit(id + 1, left);
    visit(node.right, right);
    if (!(left < right)) visit(id + 1, left);
  }

  void visit_leaf(Range range) {
    for (int64_t i = range.begin; i < range.end; ++i) {
      Rank rank{exact_distance(query_, tree_.point(i), tree_.dim()),
                tree_.order[i]};
      if (!may_enter(rank)) continue;
      if (length(best_) == wanted_) {
        std::pop_heap(best_.begin(), best_.end());
        best_.pop_back();
      }
      best_.push_back({rank, i});
      std::push_heap(best_.begin(), best_.end());
    }
  }

  const Tree<T>& tree_;
  const T* query_;
  int64_t wanted_;
  double reach_;
  std::vector<std::pair<Rank, int64_t>> best_;  // A heap, with the worst first.
};

}  // namespace pyg
