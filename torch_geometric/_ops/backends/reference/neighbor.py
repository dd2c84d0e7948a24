r"""Samples a batch in NumPy: the same one as `csrc/sampling/neighbor.cpp`."""
import numpy as np
import torch
from torch import Tensor

from torch_geometric._ops.backends.reference import choose
from torch_geometric._ops.backends.reference.ranges import first_not, spread
from torch_geometric._ops.backends.reference.rng import branch
from torch_geometric._ops.sampling.csc_graph import CSCGraph
from torch_geometric._ops.sampling.neighbor import Request, Sample
from torch_geometric._torch import as_array

_NONE = np.zeros(0, dtype=np.int64)


class _Table:
    r"""Numbers the nodes of one type in the order in which they are met."""
    def __init__(self, num_nodes: int, seeds: np.ndarray,
                 groups: np.ndarray) -> None:
        self.num_nodes, self.nodes, self.groups = num_nodes, seeds, groups
        # A repeated seed has two numbers, and edges come from its first one.
        self.keys, self.ids = np.unique(groups * num_nodes + seeds,
                                        return_index=True)

    def find(self, nodes: np.ndarray, groups: np.ndarray) -> np.ndarray:
        r"""Returns -1 for a node that is not there."""
        return self._find(self._keys(nodes, groups))

    def add(self, nodes: np.ndarray, groups: np.ndarray) -> np.ndarray:
        keys, inverse = np.unique(self._keys(nodes, groups),
                                  return_inverse=True)
        first = np.full(len(keys), len(nodes))
        np.minimum.at(first, inverse, np.arange(len(nodes)))
        ids = self._find(keys)
        new = np.flatnonzero(ids < 0)
        in_order = new[np.argsort(first[new])]
        ids[in_order] = len(self.nodes) + np.arange(len(new))
        self.nodes = np.concatenate([self.nodes, nodes[first[in_order]]])
        self.groups = np.concatenate([self.groups, groups[first[in_order]]])
        places = np.searchsorted(self.keys, keys[new])
        self.keys = np.insert(self.keys, places, keys[new])
        self.ids = np.insert(self.ids, places, ids[new])
        return ids[inverse]

    def _keys(self, nodes: np.ndarray, groups: np.ndarray) -> np.ndarray:
        if ((nodes < 0) | (nodes >= self.num_nodes)).any():
            raise IndexError('The graph holds an index that is out of range. '
                             'Was it edited while it was in use?')
        return groups * self.num_nodes + nodes

    def _find(self, keys: np.ndarray) -> np.ndarray:
        if len(self.keys) == 0:
            return np.full(len(keys), -1)
        at = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[at] == keys, self.ids[at], -1)


def sample_neighbors(request: Request) -> Sample:
    tables = [_seed_table(request, t) for t in range(len(request.num_nodes))]
    found = [[(_NONE, _NONE, _NONE)] for _ in request.relations]
    node_counts = [[len(table.nodes)] for table in tables]

    for hop in range(request.num_hops):
        ends = [len(table.nodes) for table in tables]
        for r, relation in enumerate(request.relations):
            source, target = relation.types
            table, end = tables[target], ends[target]
            ids = np.arange(end - node_counts[target][hop], end)
            streams = branch(branch(request.key, hop), r)
            streams = branch(branch(streams, table.nodes[ids]), ids)
            owner, edges = _choose(request, relation, request.fan_outs[r][hop],
                                   *_open_edges(request, relation, table, ids),
                                   streams)
            sources = tables[source].add(
                as_array(relation.index)[edges], table.groups[ids[owner]])
            found[r].append((sources, ids[owner], edges))
        for counts, table, end in zip(node_counts, tables, ends, strict=True):
            counts.append(len(table.nodes) - end)

    edge_counts = [[len(hop[0]) for hop in hops[1:]] for hops in found]
    if request.is_induced:
        found = [[_induce(request, relation, tables)]
                 for relation in request.relations]
    columns = [[_joined([hop[i] for hop in hops]) for hops in found]
               for i in range(3)]
    return Sample(
        [_joined([table.nodes]) for table in tables],
        [_joined([t.groups if request.num_groups else _NONE]) for t in tables],
        columns[0], columns[1], columns[2], node_counts, edge_counts)


def _joined(parts: list[np.ndarray]) -> Tensor:
    return torch.tensor(np.concatenate(parts), dtype=torch.long, device='cpu')


def _seed_table(request: Request, kind: int) -> _Table:
    seeds = as_array(request.seeds[kind]) if kind in request.seeds else _NONE
    groups = request.first_groups.get(kind, 0) + np.arange(len(seeds))
    return _Table(request.num_nodes[kind], seeds,
                  groups * (request.num_groups > 0))


def _open_edges(request: Request, relation: CSCGraph, table: _Table,
                ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    r"""The edges of each target that are not later than its seed."""
    ptr, nodes = as_array(relation.ptr), table.nodes[ids]
    begin = ptr.take(nodes, mode='clip').astype(np.int64)
    end = ptr.take(nodes + 1, mode='clip').astype(np.int64)
    if relation.time is not None and request.seed_time is not None:
        time = as_array(relation.time)
        now = as_array(request.seed_time)[table.groups[ids]]
        end = first_not(begin, end, lambda i, edge: time[edge] <= now[i])
    return begin, end - begin


def _choose(request: Request, relation: CSCGraph, count: int,
            begin: np.ndarray, size: np.ndarray,
            streams: np.ndarray) -> tuple[np.ndarray, ...]:
    r"""Returns the drawn edges, each after the number of its node."""
    if count <= 0:
        return spread(begin, size * (count < 0))
    if relation.time is not None and request.takes_last:
        begin, size = begin + (size - count).clip(min=0), size.clip(max=count)

    draws = size > (0 if request.replace else count)
    owner, edges = spread(begin, size * ~draws)
    if relation.weight is not None:
        may_be_drawn = as_array(relation.weight)[edges] > 0
        owner, edges = owner[may_be_drawn], edges[may_be_drawn]
    if not draws.any():
        return owner, edges

    rows = np.flatnonzero(draws)
    args = begin[rows], size[rows], count, streams[rows]
    if relation.weight is not None and relation.mass is not None:
        drawn = choose.by_weight(*args, request.replace,
                                 as_array(relation.weight),
                                 as_array(relation.mass).view(np.uint64))
    elif request.replace:
        drawn = choose.with_repeats(*args)
    else:
        drawn = choose.distinct(*args)
    owner = np.concatenate([owner, np.repeat(rows, (drawn >= 0).sum(axis=1))])
    order = np.argsort(owner, kind='stable')
    return owner[order], np.concatenate([edges, drawn[drawn >= 0]])[order]


def _induce(request: Request, relation: CSCGraph,
            tables: list[_Table]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    sources, targets = (tables[kind] for kind in relation.types)
    everyone = np.arange(len(targets.nodes))
    begin, size = _open_edges(request, relation, targets, everyone)
    index, groups = as_array(relation.index), targets.groups
    first = sources.keys.searchsorted(groups * sources.num_nodes)
    members = sources.keys.searchsorted(
        (groups + 1) * sources.num_nodes) - first
    # At a hub, the few nodes of the subgraph are looked up in its row.
    is_hub = (size > 32 * members) & relation.has_sorted_rows
    owner, edges = spread(begin, size * ~is_hub)
    if is_hub.any():
        hub, member = spread(first, members * is_hub)
        nodes = sources.keys[member] % sources.num_nodes
        row = begin[hub], begin[hub] + size[hub]
        low = first_not(*row, lambda i, edge: index[edge] < nodes[i])
        high = first_not(*row, lambda i, edge: index[edge] <= nodes[i])
        pair, inner = spread(low, high - low)
        owner, edges = np.r_[owner, hub[pair]], np.r_[edges, inner]
        order = owner.argsort(kind='stable')
        owner, edges = owner[order], edges[order]
    ids = sources.find(index[edges], groups[owner])
    return ids[ids >= 0], owner[ids >= 0], edges[ids >= 0]
