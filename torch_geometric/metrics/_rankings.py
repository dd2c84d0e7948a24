r"""Reads rankings and labels that have fillers and repeats.

A negative item is a filler, as a search returns it for a short ranking.
"""
from typing import Any

import torch
from torch import Tensor

from torch_geometric.utils import scatter


def is_new_item(ranking: Tensor) -> Tensor:
    r"""Marks the first place of each item in each row, and no filler."""
    items, order = ranking.sort(dim=1, stable=True)
    is_new = items >= 0
    is_new[:, 1:] &= items[:, 1:] != items[:, :-1]
    return torch.empty_like(is_new).scatter_(1, order, is_new)


def padded(ranking: Tensor, width: int) -> Tensor:
    missing = max(width - ranking.size(1), 0)
    return torch.nn.functional.pad(ranking, (0, missing),
                                   value=-1).contiguous()


def distinct_labels(pairs: Any, weight: Tensor | None,
                    num_rows: int) -> tuple[Any, Tensor | None]:
    r"""A pair counts once, with its largest weight."""
    if len(pairs) != 2:
        raise ValueError(f"'edge_label_index' must have two rows (got "
                         f"{len(pairs)})")
    if weight is not None and weight.dtype in (torch.half, torch.bfloat16):
        weight = weight.float()
    rows, items = pairs[0].long(), pairs[1].long()
    if len(rows) == 0:
        return pairs, weight
    if rows.min() < 0 or rows.max() >= num_rows:
        raise IndexError(f"The first row of 'edge_label_index' must count the "
                         f"{num_rows} rankings of this mini-batch from zero")

    width = int(items.max().clamp(min=0)) + 1
    is_item = items >= 0
    keys, group = (rows * width + items)[is_item].unique(return_inverse=True)
    if len(keys) == len(rows):
        return pairs, weight
    if weight is not None:
        weight = scatter(weight[is_item], group, 0, len(keys), reduce='max')
    return torch.stack([keys // width, keys % width]), weight
