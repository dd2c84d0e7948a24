r"""Exact answers for graphs in which guessing seldom finds a negative."""
from collections.abc import Callable

import torch
from torch import Tensor


def draw_free(taken: Tensor, population: int, count: int,
              sample: Callable[..., Tensor]) -> Tensor:
    r"""Draws up to :obj:`count` distinct keys that are not taken."""
    taken = taken.unique()
    ranks = sample(max(population - taken.numel(), 0), count, taken.device)
    free_below = taken - torch.arange(taken.numel(), device=taken.device)
    return ranks + torch.searchsorted(free_below, ranks, right=True)


def require_free_target(taken: Tensor, sources: Tensor,
                        num_nodes: int) -> None:
    rows, counts = (taken.unique() // num_nodes).unique(return_counts=True)
    full = rows[(counts == num_nodes) & torch.isin(rows, sources)]
    if full.numel() > 0:
        raise ValueError(
            f"Node {int(full[0])} has an edge to every possible target, so it "
            f"has no negative. Leave its edges out, or pass a larger "
            f"'num_nodes' if the graph has more nodes than {num_nodes}")
