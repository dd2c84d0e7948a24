// Pairs each node with a free neighbour, as Graclus does.
#include <algorithm>

#include "../common/abi.h"

namespace pyg {

struct Matching {
  CSR rows;
  Array<const double> weight;
  Array<const int64_t> order;
  Array<int64_t> out;
};

PYG_ENTRY(pyg_match, Matching) {
  const auto& [rows, weight, order, out] = call;
  require(!weight.data || weight.size == rows.index.size);
  std::fill_n(out.data, out.size, -1);
  for (int64_t i = 0; i < order.size; ++i) {
    int64_t node = order[i], partner = node;
    require(is_below(node, out.size));
    if (out[node] >= 0) continue;

    double heaviest = 0;
    Range edges = rows.edges_of(node);
    for (int64_t edge = edges.begin; edge < edges.end; ++edge) {
      int64_t other = rows.end_of(edge, out.size);
      if (other == node || out[other] >= 0) continue;
      if (weight.data && weight[edge] < heaviest) continue;
      partner = other;
      if (!weight.data) break;
      heaviest = weight[edge];
    }
    out[node] = out[partner] = std::min(node, partner);
  }
}

}  // namespace pyg
