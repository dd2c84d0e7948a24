// Random walks. `reference/random_walk.py` takes the same steps.
#include <algorithm>

#include "../common/abi.h"
#include "../common/parallel.h"
#include "../common/rng.h"
#include "../common/simd.h"

namespace pyg {
namespace {

enum Move { kBack, kAround, kAway };

struct Walks {
  CSR rows;  // Sorted within each row, unless all three odds are 1.
  Array<const int64_t> starts;
  Array<const double> odds;  // Of each `Move`. The largest is 1.
  uint64_t key;
  int64_t num_threads;
  Array<int64_t> out;  // [walk][step]
};

constexpr int64_t kTries = 24;
// So many walks advance together, and wait for memory side by side.
constexpr int64_t kBlock = 64;
constexpr int64_t kStepsForAThread = 1 << 15;

class BiasedStep {
 public:
  BiasedStep(const Walks& walks, int64_t previous, Stream stream)
      : rows_(walks.rows),
        odds_(walks.odds.data),
        previous_(previous),
        behind_(rows_.edges_of(previous)),
        stream_(stream) {}

  int64_t edge_among(Range edges) const {
    auto [low, high] = std::minmax(odds_[kAround], odds_[kAway]);
    for (int64_t i = 0; i < kTries; ++i) {
      int64_t edge = stream_.within(2 * i, edges);
      double chance = stream_.fraction(2 * i + 1);
      // Most tries are settled without the search for a shared neighbour.
      if (rows_.index[edge] == previous_) {
        if (chance < odds_[kBack]) return edge;
      } else if (chance < low ||
                 (chance < high && chance < odds_[move_along(edge)])) {
        return edge;
      }
    }
    return edge_at_long_odds(edges);
  }

 private:
  Move move_along(int64_t edge) const {
    int64_t node = rows_.index[edge];
    if (node == previous_) return kBack;
    int64_t at =
        first_not(behind_, [&](int64_t e) { return rows_.index[e] < node; });
    return at < behind_.end && rows_.index[at] == node ? kAround : kAway;
  }

  Range edges_to(int64_t node, Range edges) const {
    return {
        first_not(edges, [&](int64_t e) { return rows_.index[e] < node; }),
        first_not(edges, [&](int64_t e) { return rows_.index[e] <= node; })};
  }

  // The way back gets a share of its own, so that its odds lower no others.
  // The tries stop where counting would cost no more.
  PYG_FLATTEN int64_t edge_at_long_odds(Range edges) const {
    Range back = edges_to(previous_, edges);
    double high = std::max(odds_[kAround], odds_[kAway]);
    double back_mass = static_cast<double>(back.size()) * odds_[kBack];
    double mass = back_mass + static_cast<double>(edges.size()) * high;
    for (int64_t i = 0; i < std::min(edges.size(), behind_.size()); ++i) {
      int64_t draw = 2 * kTries + 2 + 3 * i;
      if (stream_.fraction(draw) * mass < back_mass) {
        require(back.size() > 0);
        return stream_.within(draw + 1, back);
      }
      int64_t edge = stream_.within(draw + 1, edges);
      Move move = move_along(edge);
      if (move != kBack && stream_.fraction(draw + 2) * high < odds_[move]) {
        return edge;
      }
    }
    return edge_by_counting(edges, back);
  }

  // The edges that lead around, in order, found from the shorter row.
  std::vector<int64_t> edges_around(Range edges) const {
    std::vector<int64_t> found;
    if (edges.size() <= behind_.size()) {
      for (int64_t e = edges.begin; e < edges.end; ++e) {
        if (move_along(e) == kAround) found.push_back(e);
      }
      return found;
    }
    for (int64_t i = behind_.begin; i < behind_.end; ++i) {
      int64_t node = rows_.index[i];
      if (node == previous_ ||
          (i > behind_.begin && node == rows_.index[i - 1]))
        continue;
      Range same = edges_to(node, edges);
      for (int64_t e = same.begin; e < same.end; ++e) found.push_back(e);
    }
    return found;
  }

  int64_t edge_by_counting(Range edges, Range back) const {
    std::vector<int64_t> near = edges_around(edges);
    int64_t counts[3] = {back.size(), length(near),
                         edges.size() - back.size() - length(near)};
    double totals[3], total = 0;
    for (int move = 0; move < 3; ++move) {
      totals[move] = total += static_cast<double>(counts[move]) * odds_[move];
    }
    double point = stream_.fraction(2 * kTries) * total;
    int move = (totals[0] <= point) + (totals[1] <= point);
    require(counts[move] > 0);
    int64_t rank = stream_.within(2 * kTries + 1, {0, counts[move]});
    if (move != kAway) return move == kBack ? back.begin + rank : near[rank];

    for (int64_t e = back.begin; e < back.end; ++e) near.push_back(e);
    std::sort(near.begin(), near.end());
    int64_t edge = edges.begin + rank;
    for (int64_t skipped : near) edge += skipped <= edge;
    require(edge < edges.end);
    return edge;
  }

  const CSR& rows_;
  const double* odds_;
  int64_t previous_;
  Range behind_;
  Stream stream_;
};

PYG_FLATTEN void walk_block(const Walks& walks, int64_t first, int64_t width) {
  const CSR& rows = walks.rows;
  bool is_biased = std::min({walks.odds[0], walks.odds[1], walks.odds[2]}) < 1;
  int64_t count = std::min(kBlock, walks.starts.size - first);
  int64_t* out = walks.out.data + first * width;
  int64_t chosen[kBlock];
  Stream streams[kBlock];
  for (int64_t i = 0; i < count; ++i) {
    out[i * width] = walks.starts[first + i];
    require(is_below(out[i * width], rows.count()));
    streams[i] = Stream(walks.key).branch(first + i);
  }

  for (int64_t step = 1; step < width; ++step) {
    if (step % 64 == 1) poll_signals(64 * kBlock * kTries);
    for (int64_t i = 0; is_biased && i < count; ++i) {  // For the first try.
      Range edges = rows.edges_of(out[i * width + step - 1]);
      rows.index.expect(streams[i].branch(step).within(0, edges));
    }
    for (int64_t i = 0; i < count; ++i) {
      const int64_t* at = out + i * width + step;
      Range edges = rows.edges_of(at[-1]);
      if (edges.size() == 0) {
        chosen[i] = -1;
        continue;
      }
      chosen[i] = is_biased && step > 1 && edges.size() > 1
                      ? BiasedStep(walks, at[-2], streams[i].branch(step))
                            .edge_among(edges)
                      : streams[i].within(step, edges);
      rows.index.expect(chosen[i]);
    }
    for (int64_t i = 0; i < count; ++i) {
      int64_t* at = out + i * width + step;
      *at = chosen[i] < 0 ? at[-1] : rows.end_of(chosen[i], rows.count());
      rows.ptr.expect(*at);
    }
  }
}

}  // namespace

PYG_ENTRY(pyg_walk, Walks) {
  int64_t count = call.starts.size;
  if (count == 0) return;
  int64_t width = call.out.size / count;
  require(width > 0 && call.odds.size == 3);
  for_each(
      (count + kBlock - 1) / kBlock,
      std::min(call.num_threads, call.out.size / kStepsForAThread),
      [&](int64_t block, int64_t) { walk_block(call, block * kBlock, width); });
}

}  // namespace pyg
