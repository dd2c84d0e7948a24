r"""Statistics of groups of rows, by plain operations."""
import torch
from torch import Tensor

from torch_geometric._ops.segment.statistics import (
    plain_give_to_winners,
    plain_scale_rows,
    sum_by_group,
)

give_to_winners, scale_rows = plain_give_to_winners, plain_scale_rows


def group_moments(index: Tensor, size: int, x: Tensor,
                  keeps_centered: bool) -> tuple[Tensor | None, ...]:
    count = sum_by_group(index, size, torch.ones_like(index).view(-1, 1))
    count = count.clamp_(min=1).to(x.dtype)
    mean = sum_by_group(index, size, x) / count
    centered = x - mean.index_select(0, index)
    var = sum_by_group(index, size, centered.square()) / count
    return count, mean, var, centered if keeps_centered else None


def group_extremes(index: Tensor, size: int, x: Tensor,
                   is_max: bool) -> tuple[Tensor, Tensor, Tensor]:
    out = x.new_zeros(size, x.size(1)).scatter_reduce_(
        0,
        index.long().view(-1, 1).expand_as(x), x, 'amax' if is_max else 'amin',
        include_self=False)
    wins = x == out.index_select(0, index)
    return out, sum_by_group(index, size, wins.to(x.dtype)), wins
