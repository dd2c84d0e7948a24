r"""Samples along and against the edges, a hop at a time."""
from typing import Any

import torch
from torch import Tensor

from torch_geometric.sampler.base import SamplerOutput


def forward_edge_ids(sampler: Any) -> Tensor | None:
    r"""The forward sampler's ID for each edge of the backward one."""
    if sampler.is_hetero:
        return None
    ids = torch.arange(sampler.forward_sampler.row.numel())
    if (perm := sampler.forward_sampler.edge_permutation) is not None:
        ids = perm.argsort()
    perm = sampler.backward_sampler.edge_permutation
    return ids if perm is None else ids[perm]


def sample_both_ways(sampler: Any, seed: Tensor,
                     **kwargs: Any) -> SamplerOutput:
    # Until the end, a node of subgraph `i` is `i * size + node`.
    size, seeds = sampler.forward_sampler.num_nodes, seed.long()
    if sampler.disjoint:
        seeds = seeds + size * torch.arange(len(seed))

    hops, fresh, seen = [], seeds, seeds
    for count in sampler.num_neighbors.values:
        parts = []
        for side in (sampler.forward_sampler, sampler.backward_sampler):
            side.num_neighbors = [count]
            part = side._sample(fresh % size, None, **kwargs)
            part.node = part.node.long()
            if sampler.disjoint:
                part.node += (fresh - fresh % size)[part.batch]
                part.batch = None
            parts.append(part)
        parts[1].edge = sampler._forward_edge_id[parts[1].edge]
        hops.append(parts[0].merge_with(parts[1]))
        fresh = hops[-1].node[~torch.isin(hops[-1].node, seen)]
        seen = torch.cat([seen, fresh])

    # Merging has left one row of a repeated seed, but each needs its own.
    out = SamplerOutput.collate(hops)
    keys, order = seen.sort(stable=True)
    place = order[torch.searchsorted(keys, out.node.contiguous())]
    out.row, out.col, out.node = place[out.row], place[out.col], seen % size
    if sampler.disjoint:
        out.batch = seen // size
    return out
