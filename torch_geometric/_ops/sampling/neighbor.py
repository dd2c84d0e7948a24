r"""Samples the neighborhoods of seed nodes, hop by hop."""
from typing import NamedTuple

import torch
from torch import Tensor

from torch_geometric._ops.dispatch.backends import run_kernel
from torch_geometric._ops.sampling.csc_graph import (
    CSCGraph,
    check_nodes,
    on_host,
)
from torch_geometric._ops.sampling.rng import draw_key

MAX_FAN_OUT_WITH_REPEATS = 2**24
_ON_HOST = torch.empty(0, device='cpu')


class Sample(NamedTuple):
    r"""Nodes are numbered in the order in which they are met, seeds first."""
    nodes: list[Tensor]  # For each type.
    groups: list[Tensor]  # The seed of each node, if the batch is disjoint.
    sources: list[Tensor]  # For each relation.
    targets: list[Tensor]
    edges: list[Tensor]  # The place of each edge in its relation.
    node_counts: list[list[int]]  # The seeds, and the new nodes of each hop.
    edge_counts: list[list[int]]  # Those drawn in each hop.


class Request(NamedTuple):
    relations: list[CSCGraph]
    num_nodes: list[int]
    seeds: dict[int, Tensor]
    first_groups: dict[int, int]
    num_groups: int  # Zero unless the batch is disjoint.
    fan_outs: list[list[int]]
    num_hops: int
    seed_time: Tensor | None
    replace: bool
    takes_last: bool
    is_induced: bool
    key: int


def sample_neighbors(
    relations: list[CSCGraph],
    num_nodes: list[int],
    seeds: dict[int, Tensor],
    fan_outs: list[list[int]],
    seed_time: Tensor | None = None,
    replace: bool = False,
    is_disjoint: bool = False,
    takes_last: bool = False,
    is_induced: bool = False,
) -> Sample:
    r"""Draws edges into the seeds, then into the nodes that those reach.

    Args:
        relations: The edges of each type.
        num_nodes: The number of nodes of each type.
        seeds: The seeds, by the number of their type.
        fan_outs: How many edges a node draws, for each relation and hop. A
            negative number takes them all.
        seed_time: The latest time that each seed may see, in their order.
        replace: Whether an edge can be drawn twice.
        is_disjoint: Whether each seed gets a subgraph of its own.
        takes_last: Whether the latest edges are taken, where they have times.
        is_induced: Whether all edges between the nodes are returned.
    """
    seeds = {kind: on_host(index).long() for kind, index in seeds.items()}
    first_groups, num_seeds = {}, 0
    for kind, index in seeds.items():
        check_nodes(index, num_nodes[kind], 'the seeds')
        first_groups[kind] = num_seeds
        num_seeds += len(index)
    if seed_time is not None and len(seed_time) != num_seeds:
        raise ValueError(f"Each of the {num_seeds} seeds needs one time (got "
                         f"{len(seed_time)})")

    fan_outs = [[min(int(k), 2**62) for k in row] for row in fan_outs]
    largest = max((k for row in fan_outs for k in row), default=0)
    if replace and largest > MAX_FAN_OUT_WITH_REPEATS:
        raise ValueError(f"With 'replace=True', a node can draw at most "
                         f"{MAX_FAN_OUT_WITH_REPEATS} neighbors (got "
                         f"{largest}). Pass -1 to take them all")

    num_hops = max(map(len, fan_outs), default=0)
    request = Request(relations, num_nodes, seeds, first_groups,
                      num_seeds if is_disjoint else 0, fan_outs, num_hops,
                      seed_time, bool(replace), takes_last, is_induced,
                      int(draw_key()) if num_hops > 0 else 0)
    return run_kernel('sample_neighbors', _ON_HOST, request=request)
