r"""Draws a negative pair again until it is no link."""
from typing import Any

import torch
from torch import Tensor

from torch_geometric.index import ptr2index
from torch_geometric.sampler._graph import graph_of
from torch_geometric.sampler.utils import reverse_edge_type

_ROUNDS = 24  # If half of all pairs are links, this nearly always suffices.


class Links:
    r"""The pairs that are no negatives: the edges of one type, and the links
    that a loader gives out as positives.
    """
    def __init__(self, sampler: Any, inputs: Any) -> None:
        kind, sizes = inputs.input_type, sampler.num_nodes
        if isinstance(sizes, dict):
            self.sizes = sizes[kind[0]], sizes[kind[-1]]
        else:
            self.sizes = sizes, sizes
        self.keys = [
            self._edge_keys(sampler, kind),
            self._sorted(inputs.row, inputs.col)
        ]

    def _key(self, src: Tensor, dst: Tensor) -> Tensor:
        return src.cpu().long() * self.sizes[1] + dst.cpu()

    def _sorted(self, src: Tensor, dst: Tensor) -> Tensor:
        keys = self._key(src, dst)
        keys.numpy().sort()  # PyTorch's sort would also build the order.
        return keys

    def _edge_keys(self, sampler: Any, kind: Any) -> Tensor:
        graph, name = graph_of(sampler), None
        is_backward = sampler.sample_direction == 'backward'
        if graph.edge_types != [None]:
            name = sampler.to_rel_type.get(
                reverse_edge_type(kind) if is_backward else tuple(kind))
        if name not in graph.edge_types:
            return torch.arange(0, device='cpu')

        known = vars(graph).setdefault('sorted_keys', {})
        if name not in known:
            edges = graph.relations[graph.edge_types.index(name)]
            ends = edges.index, ptr2index(edges.ptr, len(edges.index))
            known[name] = self._sorted(*ends[::-1] if is_backward else ends)
        return known[name]

    def hold(self, src: Tensor, dst: Tensor) -> Tensor:
        wanted = self._key(src, dst)
        found = torch.zeros_like(wanted, dtype=torch.bool)
        for keys in filter(len, self.keys):
            at = torch.searchsorted(keys, wanted).clamp_(max=len(keys) - 1)
            found |= keys[at] == wanted
        return found

    def avoid(self, src: Tensor, dst: Tensor, sampling: Any) -> None:
        r"""Edits the pairs in place. Triplets keep their sources."""
        bad = self.hold(src, dst).nonzero().view(-1)
        for _ in range(_ROUNDS):
            if len(bad) == 0:
                return
            if sampling.is_binary():
                src[bad] = sampling.sample(len(bad), 'src', self.sizes[0])
            dst[bad] = sampling.sample(len(bad), 'dst', self.sizes[1])
            bad = bad[self.hold(src[bad], dst[bad])]

        odds = _odds(sampling.dst_weight, self.sizes[1])
        if sampling.is_binary() and len(bad) > 0:
            src[bad] = _draw(
                self._free_odds(odds) *
                _odds(sampling.src_weight, self.sizes[0]), len(bad),
                'Each pair of nodes that could be drawn is a link')
        for node in src[bad].unique().tolist():
            own = bad[src[bad] == node]
            dst[own] = _draw(
                odds.index_fill(0, self._targets(node), 0), len(own),
                f'Node {node} has a link to each node that could be drawn')

    def _targets(self, node: int) -> Tensor:
        bounds = torch.tensor([node, node + 1], device='cpu') * self.sizes[1]
        return torch.cat([
            keys[slice(*torch.searchsorted(keys, bounds).tolist())]
            for keys in self.keys
        ]) - bounds[0]

    def _free_odds(self, odds: Tensor) -> Tensor:
        r"""Sums the odds of the targets that each source has no link to."""
        keys, (size, width) = torch.cat(self.keys).unique(), self.sizes
        keys = keys[odds[keys % width] > 0]
        taken = (keys // width).bincount(odds[keys % width], size)
        is_full = (keys // width).bincount(minlength=size) == (odds > 0).sum()
        return (odds.sum() - taken).clamp(min=1e-300).masked_fill(is_full, 0)


def links_to_avoid(sampler: Any, inputs: Any, sampling: Any) -> Links | None:
    r"""In temporal sampling, a link of another time is a fair negative."""
    if sampling is None or sampler.is_temporal or inputs.time is not None:
        return None
    return getattr(inputs, 'links', None) or Links(sampler, inputs)


def _odds(weight: Tensor | None, size: int) -> Tensor:
    if weight is None:
        return torch.ones(size, dtype=torch.double, device='cpu')
    return weight.detach().cpu().double()


def _draw(odds: Tensor, count: int, problem: str) -> Tensor:
    mass = odds.cumsum(0)
    if mass[-1] <= 0:
        raise ValueError(f"{problem}, so there is no negative. Leave out "
                         f"'neg_sampling', or the links of such a node")
    points = (1 - torch.rand(count, dtype=mass.dtype, device='cpu')) * mass[-1]
    return torch.searchsorted(mass, points)
