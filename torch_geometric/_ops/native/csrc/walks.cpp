// Random walks. `reference/walks.py` takes the same steps.
#include <algorithm>

#include "core.h"
#include "parallel.h"
#include "random.h"

namespace pyg {
namespace {

enum Move { kBack, kAround, kAway };

struct Walks {
  Rows rows;  // Sorted within each row, unless all three odds are 1.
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
    return edge_by_counting(edges);
  }

 private:
  Move move_along(int64_t edge) const {
    int64_t node = rows_.index[edge];
    if (node == previous_) return kBack;
    int64_t at =
        first_not(behind_, [&](int64_t e) { return rows_.index[e] < node; });
    return at < behind_.end && rows_.index[at] == node ? kAround : kAway;
  }

  // Odds far from each other would make the tries go on for ever.
  int64_t edge_by_counting(Range edges) const {
    int64_t counts[3] = {0, 0, 0};
    for (int64_t e = edges.begin; e < edges.end; ++e) ++counts[move_along(e)];
    double totals[3], total = 0;
    for (int move = 0; move < 3; ++move) {
      totals[move] = total += static_cast<double>(counts[move]) * odds_[move];
    }
    double point = stream_.fraction(2 * kTries) * total;
    int move = (totals[0] <= point) + (totals[1] <= point);
    int64_t skipped = stream_.within(2 * kTries + 1, {0, counts[move]});
    for (int64_t e = edges.begin; e < edges.end; ++e) {
      if (move_along(e) == move && skipped-- == 0) return e;
    }
    throw BadInput();
  }

  const Rows& rows_;
  const double* odds_;
  int64_t previous_;
  Range behind_;
  Stream stream_;
};

void walk_block(const Walks& walks, int64_t first, int64_t width) {
  const Rows& rows = walks.rows;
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

PYG_EXPORT int pyg_walk(const Walks* walks) {
  return guarded([&] {
    int64_t count = walks->starts.size;
    if (count == 0) return;
    int64_t width = walks->out.size / count;
    require(width > 0 && walks->odds.size == 3);
    for_each((count + kBlock - 1) / kBlock,
             std::min(walks->num_threads, walks->out.size / kStepsForAThread),
             [&](int64_t block, int64_t) {
               walk_block(*walks, block * kBlock, width);
             });
  });
}

}  // namespace pyg
