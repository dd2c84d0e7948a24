// Samples the neighbourhoods of one batch.
#include <algorithm>

#include "../common/abi.h"
#include "../common/parallel.h"
#include "../common/rng.h"
#include "choose.h"
#include "node_table.h"

namespace pyg {
namespace {

struct CSCGraph {
  CSR rows;  // The edges into each target.
  Array<const int64_t> time;
  Array<const double> weight;
  Array<const uint64_t> mass;
  int64_t source_type, target_type;
  int64_t has_sorted_rows;
};

struct NodeType {
  Array<const int64_t> seeds;
  int64_t num_nodes, first_group;
};

struct Request {
  Array<const CSCGraph> relations;
  Array<const NodeType> types;
  Array<const int64_t> fan_outs;    // [relation][hop]
  Array<const int64_t> group_time;  // [group]
  int64_t num_hops;
  int64_t num_groups;  // Zero unless the batch is disjoint.
  int64_t replace, takes_last, is_induced;
  uint64_t key;
  int64_t num_threads;
  Array<int64_t> counts;  // [type, then relation][hop + 1]
};

struct Edges {
  std::vector<int64_t> sources, targets, ids;
};

constexpr int64_t kAhead = NodeTable::kAhead;
constexpr int64_t kMaxFanOutWithRepeats = 1 << 24;
constexpr int64_t kHub = 256, kStepsInSearch = 8;
constexpr int64_t kMaxEdgesToKeepRoomFor = 1 << 22;
constexpr int64_t kValuesPerDraw = 16;  // Its cost, as `threads_for` counts.

// Its memory serves batch after batch, since fresh pages are slow.
class Sampler {
 public:
  void sample(const Request& request) {
    request_ = request;
    check();
    int64_t num_types = request.types.size, width = request.num_hops + 1;
    std::fill_n(request.counts.data, request.counts.size, 0);
    add_seeds();

    std::vector<Range> fresh(num_types, Range{0, 0});
    for (int64_t hop = 0; hop <= request.num_hops; ++hop) {
      for (int64_t type = 0; type < num_types; ++type) {
        fresh[type] = {fresh[type].end, tables_[type].size()};
        request.counts[type * width + hop] = fresh[type].size();
      }
      for (int64_t r = 0; r < request.relations.size; ++r) {
        int64_t before = length(edges_[r].ids);
        if (hop < request.num_hops) {
          expand(r, hop, fresh[request.relations[r].target_type]);
        } else if (request.is_induced) {
          before = 0;
          induce(r);
        }
        request.counts[(num_types + r) * width + hop] =
            length(edges_[r].ids) - before;
      }
    }
  }

  // Nodes and groups for each type, then three arrays for each relation.
  void write(Outputs outputs) {
    int64_t total = 0, i = 0;
    auto put = [&](const std::vector<int64_t>& values) {
      require(i < outputs.size && outputs[i].size == length(values));
      std::copy(values.begin(), values.end(), outputs[i++].data);
      total += length(values);
    };
    for (const NodeTable& table : tables_) {
      put(table.nodes);
      put(table.groups);
    }
    for (const Edges& edges : edges_) {
      put(edges.sources);
      put(edges.targets);
      put(edges.ids);
    }
    if (total > 3 * kMaxEdgesToKeepRoomFor) *this = Sampler();
  }

 private:
  void check() const {
    const Request& request = request_;
    int64_t num_rows = request.types.size + request.relations.size;
    require(is_below(request.num_hops, request.counts.size));
    require(request.counts.size == num_rows * (request.num_hops + 1));
    require(request.fan_outs.size == request.relations.size * request.num_hops);
    require(request.num_groups >= 0);
    for (int64_t r = 0; r < request.relations.size; ++r) {
      const CSCGraph& relation = request.relations[r];
      int64_t num_edges = relation.rows.index.size;
      require(is_below(relation.source_type, request.types.size));
      require(is_below(relation.target_type, request.types.size));
      if (relation.time.data) {
        require(relation.time.size == num_edges);
        require(request.group_time.size == request.num_groups);
      }
      if (relation.weight.data) {
        require(relation.weight.size == num_edges);
        require(relation.mass.size == num_edges + 1);
      }
    }
  }

  void add_seeds() {
    tables_.resize(request_.types.size);
    for (int64_t t = 0; t < request_.types.size; ++t) {
      const NodeType& type = request_.types[t];
      bool is_disjoint = request_.num_groups > 0;
      require(type.num_nodes >= 0);
      require(!is_disjoint ||
              (type.first_group >= 0 &&
               type.first_group <= request_.num_groups - type.seeds.size));
      tables_[t].reset(type.num_nodes, request_.num_groups);
      tables_[t].make_room(type.seeds.size);
      for (int64_t i = 0; i < type.seeds.size; ++i) {
        int64_t seed = type.seeds[i];
        require(is_below(seed, type.num_nodes));
        tables_[t].add_seed(seed, is_disjoint ? type.first_group + i : 0);
      }
    }
    edges_.resize(request_.relations.size);
    for (Edges& edges : edges_) clear(edges);
  }

  static void clear(Edges& edges) {
    edges.sources.clear();
    edges.targets.clear();
    edges.ids.clear();
  }

  // The edges of each target that are not later than its seed. The passes are
  // apart so that the reads of many targets wait for memory side by side.
  void find_open_edges(const CSCGraph& relation, Range targets) {
    const NodeTable& table = tables_[relation.target_type];
    open_.clear();
    for (int64_t id = targets.begin; id < targets.end; ++id) {
      if (id + kAhead < targets.end) {
        relation.rows.expect(table.nodes[id + kAhead]);
      }
      open_.push_back(relation.rows.edges_of(table.nodes[id]));
    }
    if (!relation.time.data) return;
    for (int64_t i = 0; i < length(open_); ++i) {
      if (i + kAhead < length(open_)) {
        Range later = open_[i + kAhead];
        prefetch(relation.time.data + later.begin + later.size() / 2);
      }
      int64_t group = table.group_of(targets.begin + i);
      require(group < request_.group_time.size);
      int64_t now = request_.group_time[group];
      open_[i].end = first_not(
          open_[i], [&](int64_t edge) { return relation.time[edge] <= now; });
    }
  }

  void expand(int64_t r, int64_t hop, Range targets) {
    int64_t fan_out = request_.fan_outs[r * request_.num_hops + hop];
    if (fan_out == 0) return;
    require(!request_.replace || fan_out <= kMaxFanOutWithRepeats);
    int64_t first = length(edges_[r].ids);
    find_open_edges(request_.relations[r], targets);
    choose(r, fan_out, Stream(request_.key).branch(hop).branch(r), targets);
    number_sources(r, first);
  }

  // Each target has its own room and its own stream, so threads may share them.
  void choose(int64_t r, int64_t fan_out, Stream streams, Range targets) {
    const CSCGraph& relation = request_.relations[r];
    Edges& edges = edges_[r];
    bool replace = request_.replace && fan_out > 0;

    int64_t first = length(edges.ids), end = first, count = length(open_);
    drawn_.clear();
    for (Range& open : open_) {
      if (relation.time.data && request_.takes_last && fan_out > 0) {
        open.begin = std::max(open.begin, open.end - fan_out);
      }
      bool is_whole = fan_out < 0 || (!replace && open.size() < fan_out);
      drawn_.push_back({end, end});
      end += is_whole || open.size() == 0 ? open.size() : fan_out;
    }
    edges.ids.resize(end);
    edges.targets.resize(end);
    edges.sources.resize(end);

    int64_t threads =
        threads_for(end - first, kValuesPerDraw, request_.num_threads);
    int64_t parts = threads == 1 ? 1 : 4 * threads;
    if (length(choosers_) < threads) choosers_.resize(threads);
    for_each(parts, threads, [&](int64_t part, int64_t thread) {
      Range some = part_of(count, part, parts);
      draw(r, fan_out, streams, targets.begin, some, choosers_[thread]);
      look_up_sources(r, some);
    });
    if (relation.weight.data) close_gaps(edges, first);
  }

  void draw(int64_t r, int64_t fan_out, Stream streams, int64_t first_target,
            Range some, Chooser& chooser) {
    const CSCGraph& relation = request_.relations[r];
    const NodeTable& table = tables_[relation.target_type];
    Edges& edges = edges_[r];
    bool replace = request_.replace && fan_out > 0;
    for (int64_t i = some.begin; i < some.end; ++i) {
      if (relation.weight.data && i + kAhead < some.end) {
        prefetch(relation.mass.data + open_[i + kAhead].begin);
        prefetch(relation.mass.data + open_[i + kAhead].end);
      }
      Range open = open_[i];
      if (open.size() == 0) continue;
      int64_t id = first_target + i;
      Stream stream = streams.branch(table.nodes[id]).branch(id);
      int64_t *out = edges.ids.data() + drawn_[i].begin, *end;
      if (relation.weight.data && fan_out > 0) {
        end = chooser.by_weight(open, fan_out, replace, stream,
                                relation.weight.data, relation.mass.data, out);
      } else if (replace) {
        end = Chooser::with_repeats(open, fan_out, stream, out);
      } else if (fan_out < 0 || fan_out >= open.size()) {
        end = Chooser::all(open, out);
      } else {
        end = chooser.distinct(open, fan_out, stream, out);
      }
      std::fill_n(edges.targets.data() + drawn_[i].begin, end - out, id);
      drawn_[i].end += end - out;
    }
  }

  void look_up_sources(int64_t r, Range some) {
    if (some.size() == 0) return;
    const CSCGraph& relation = request_.relations[r];
    const int64_t* ids = edges_[r].ids.data();
    int64_t* sources = edges_[r].sources.data();
    int64_t size = tables_[relation.source_type].num_nodes();
    int64_t end = drawn_[some.end - 1].end;
    for (int64_t i = some.begin; i < some.end; ++i) {
      for (int64_t k = drawn_[i].begin, stop = drawn_[i].end; k < stop; ++k) {
        if (k + 2 * kAhead < end) {
          relation.rows.index.expect(ids[k + 2 * kAhead]);
        }
        sources[k] = relation.rows.end_of(ids[k], size);
      }
    }
  }

  // Edges of weight zero are never drawn, so a target may leave room unused.
  void close_gaps(Edges& edges, int64_t first) const {
    for (auto* column : {&edges.sources, &edges.targets, &edges.ids}) {
      int64_t *values = column->data(), end = first;
      for (Range drawn : drawn_) {
        for (int64_t k = drawn.begin; k < drawn.end; ++k) {
          values[end++] = values[k];
        }
      }
      column->resize(end);
    }
  }

  // Numbers follow the order in which nodes are met, so one thread gives them.
  void number_sources(int64_t r, int64_t first) {
    const CSCGraph& relation = request_.relations[r];
    const NodeTable& targets = tables_[relation.target_type];
    Edges& edges = edges_[r];
    tables_[relation.source_type].add_all(
        {edges.sources.data() + first, length(edges.ids) - first},
        [&](int64_t i) { return targets.group_of(edges.targets[first + i]); });
  }

  // Puts all edges between the batch's nodes in the place of those drawn.
  void induce(int64_t r) {
    const CSCGraph& relation = request_.relations[r];
    NodeTable& sources = tables_[relation.source_type];
    const NodeTable& targets = tables_[relation.target_type];
    Edges& edges = edges_[r];
    clear(edges);
    find_open_edges(relation, {0, targets.size()});
    members_.clear();
    for (int64_t id = 0; id < targets.size(); ++id) {
      int64_t group = targets.group_of(id);
      auto keep_inner = [&](Range some) {
        for (int64_t edge = some.begin; edge < some.end; ++edge) {
          int64_t node = relation.rows.end_of(edge, sources.num_nodes());
          int64_t source = sources.find(node, group);
          if (source < 0) continue;
          edges.sources.push_back(source);
          edges.targets.push_back(id);
          edges.ids.push_back(edge);
        }
      };
      // At a hub, the few nodes of the subgraph are looked up in its row.
      Range open = open_[id], members{0, open.size()};
      if (relation.has_sorted_rows && open.size() > kHub) {
        members = members_of(sources, group);
      }
      if (members.size() * kStepsInSearch >= open.size()) {
        keep_inner(open);
        continue;
      }
      for (int64_t i = members.begin; i < members.end; ++i) {
        const Index& index = relation.rows.index;
        int64_t node = members_[i].second;
        open.begin =
            first_not(open, [&](int64_t e) { return index[e] < node; });
        Range same{open.begin, open.begin};
        while (same.end < open.end && index[same.end] == node) ++same.end;
        keep_inner(same);
      }
    }
  }

  // The place of a group's nodes in `members_`, which is sorted at first need.
  Range members_of(const NodeTable& table, int64_t group) {
    if (members_.empty()) {
      for (int64_t id = 0; id < table.size(); ++id) {
        members_.push_back({table.group_of(id), table.nodes[id]});
      }
      std::sort(members_.begin(), members_.end());
      members_.erase(std::unique(members_.begin(), members_.end()),
                     members_.end());
    }
    Range all{0, length(members_)};
    return {
        first_not(all, [&](int64_t i) { return members_[i].first < group; }),
        first_not(all, [&](int64_t i) { return members_[i].first <= group; })};
  }

  Request request_{};
  std::vector<NodeTable> tables_;
  std::vector<Edges> edges_;
  std::vector<Range> open_;
  std::vector<Range> drawn_;  // Where each target's edges stand in `Edges`.
  std::vector<std::pair<int64_t, int64_t>> members_;  // A group and a node.
  std::vector<Chooser> choosers_;                     // One for each thread.
};

thread_local Sampler sampler;

}  // namespace

PYG_ENTRY(pyg_sample, Request) {
  leave(nullptr);
  try {
    sampler.sample(call);
  } catch (...) {
    sampler = Sampler();
    throw;
  }
  leave([](Outputs outputs) { sampler.write(outputs); });
}

}  // namespace pyg
