// The nearest points of each query, within its own cloud.
#include <algorithm>
#include <memory>

#include "../common/abi.h"
#include "../common/parallel.h"
#include "kd_tree.h"
#include "packet.h"

namespace pyg {
namespace {

struct Cloud {
  Range points, queries;
};

struct Search {
  Points points, queries;
  int64_t dim;
  Array<const Cloud> clouds;
  int64_t limit;
  Array<const double> reach;  // One squared distance, which may be infinite.
  int64_t skips_itself, num_threads;
  Array<int64_t> report;  // The number of pairs, and whether `limit` cut any.
};

// A cloud of so many queries is shared among the threads.
constexpr int64_t kLargeCloud = 2048;
constexpr int64_t kQueriesForAThread = 512;

struct Results {
  struct Place {
    int64_t thread = 0;
    Range range{0, 0};
  };
  struct alignas(64) Part {  // Each thread has its own line of the cache.
    std::vector<int64_t> found;
    bool is_cut = false;
  };

  std::vector<Place> places;  // [query]
  std::vector<Part> parts;    // [thread]

  void write(int64_t* queries, int64_t* points) const {
    for (int64_t query = 0; query < length(places); ++query) {
      auto [thread, range] = places[query];
      queries = std::fill_n(queries, range.size(), query);
      points = std::copy_n(parts[thread].found.data() + range.begin,
                           range.size(), points);
    }
  }
};

template <class T>
class Searcher {
 public:
  Searcher(const Search& search, Results& results)
      : search_(search), results_(results), workers_(results.parts.size()) {}

  void run() {
    auto is_large = [&](int64_t c) {
      return search_.clouds[c].queries.size() >= kLargeCloud;
    };
    for_each(search_.clouds.size, length(workers_), [&](int64_t c, int64_t t) {
      if (is_large(c)) return;
      int64_t count = prepare(search_.clouds[c], workers_[t]);
      for (int64_t packet = 0; packet < count; ++packet) {
        answer(search_.clouds[c], workers_[t], packet, t);
      }
    });
    for (int64_t c = 0; c < search_.clouds.size; ++c) {
      if (!is_large(c)) continue;
      int64_t count = prepare(search_.clouds[c], workers_[0]);
      for_each(count, length(workers_), [&](int64_t packet, int64_t t) {
        answer(search_.clouds[c], workers_[0], packet, t);
      });
    }
  }

 private:
  struct Worker {
    Packet<T> packet;
    Tree<T> points, own_queries;
    const Tree<T>* queries = nullptr;  // Its order keeps a packet close.
  };

  // Returns the number of packets.
  int64_t prepare(const Cloud& cloud, Worker& worker) const {
    int64_t dim = search_.dim, count = cloud.queries.size();
    const T* points = search_.points.rows<T>(cloud.points, dim);
    const T* queries = search_.queries.rows<T>(cloud.queries, dim);
    int64_t leaf_size = dim > kFewAxes ? 8 * kLanes : kLanes;
    worker.points.build(points, cloud.points.size(), dim, leaf_size);
    worker.queries = &worker.points;
    if (points != queries || cloud.points.size() != count) {
      worker.own_queries.build(queries, count, dim, leaf_size);
      worker.queries = &worker.own_queries;
    }
    return (count + kLanes - 1) / kLanes;
  }

  void answer(const Cloud& cloud, const Worker& trees, int64_t number,
              int64_t thread) {
    poll_signals(cloud.points.size() * search_.dim);
    Packet<T>& packet = workers_[thread].packet;
    Results::Part& part = results_.parts[thread];
    int64_t first = number * kLanes;
    int64_t count = std::min(kLanes, cloud.queries.size() - first);
    int64_t limit = std::min(search_.limit, cloud.points.size());
    // One more than the limit shows whether it cuts.
    int64_t spare = (search_.skips_itself != 0) + (limit == 0) +
                    std::isfinite(search_.reach[0]);
    packet.search(trees.points, trees.queries->point(first), count, search_.dim,
                  limit + spare, search_.reach[0]);

    for (int64_t lane = 0; lane < count; ++lane) {
      int64_t query = cloud.queries.begin + trees.queries->order[first + lane];
      int64_t begin = length(part.found);
      for (const Neighbor& neighbor : packet.neighbors_of(lane)) {
        int64_t point =
            cloud.points.begin + trees.points.order[neighbor.position];
        if (search_.skips_itself && point == query) continue;
        if (length(part.found) - begin == limit) {
          part.is_cut = true;
          break;
        }
        part.found.push_back(point);
      }
      results_.places[query] = {thread, {begin, length(part.found)}};
    }
  }

  const Search& search_;
  Results& results_;
  std::vector<Worker> workers_;
};

void check(const Search& search) {
  require(search.dim > 0 && search.limit >= 0 && search.report.size == 2);
  require(search.reach.size == 1 && search.reach[0] >= 0);
  int64_t done = 0;  // No query may be in two clouds.
  for (int64_t c = 0; c < search.clouds.size; ++c) {
    Range queries = search.clouds[c].queries;
    require(done <= queries.begin && queries.begin <= queries.end);
    done = queries.end;
  }
}

}  // namespace

PYG_ENTRY(pyg_find_neighbors, Search) {
  leave(nullptr);
  check(call);
  int64_t num_queries = call.queries.size / call.dim;
  auto results = std::make_shared<Results>();
  results->places.resize(num_queries);
  results->parts.resize(std::max<int64_t>(
      std::min(call.num_threads, num_queries / kQueriesForAThread), 1));
  if (call.points.width == sizeof(float)) {
    Searcher<float>(call, *results).run();
  } else {
    Searcher<double>(call, *results).run();
  }

  call.report[0] = call.report[1] = 0;
  for (const Results::Part& part : results->parts) {
    call.report[0] += length(part.found);
    call.report[1] |= part.is_cut && std::isfinite(call.reach[0]);
  }
  leave([results, count = call.report[0]](Outputs out) {
    require(out.size == 1 && out[0].size == 2 * count);
    results->write(out[0].data, out[0].data + count);
  });
}

}  // namespace pyg
