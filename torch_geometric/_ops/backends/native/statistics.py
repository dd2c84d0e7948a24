r"""Calls `csrc/message/statistics.cpp`."""
import torch
from torch import Tensor

from torch_geometric._ops.backends.native.ffi import (
    Words,
    call,
    describe,
    describe_index,
    new_output,
    tables,
)

OptTensor = Tensor | None


def _call(function: str, index: Tensor, size: int, rest: Words) -> None:
    call(function,
         [*describe_index(index), size,
          torch.get_num_threads(), *rest])


def group_moments(index: Tensor, size: int, x: Tensor,
                  keeps_centered: bool) -> tuple[OptTensor, ...]:
    width = x.shape[1]
    outs = (new_output(x, size,
                       1), new_output(x, size,
                                      width), new_output(x, size, width),
            new_output(x, *x.shape) if keeps_centered else None)
    _call('pyg_group_moments', index, size, tables(x, *outs))
    return outs


def scale_rows(index: Tensor, x: Tensor, center: OptTensor, scale: Tensor,
               bias: OptTensor, others: OptTensor,
               keeps_centered: bool) -> tuple[OptTensor, ...]:
    outs = (new_output(x, *x.shape),
            new_output(x, *x.shape) if keeps_centered else None,
            None if others is None else new_output(x, *scale.shape),
            None if others is None else new_output(x, *scale.shape))
    _call('pyg_scale_rows', index, scale.shape[0],
          tables(x, center, scale, bias, others, *outs))
    return outs


def group_extremes(index: Tensor, size: int, x: Tensor,
                   is_max: bool) -> tuple[Tensor, Tensor, Tensor]:
    out, ties = (new_output(x, size, x.shape[1]) for _ in range(2))
    wins = new_output(x, *x.shape, dtype=torch.bool)
    _call('pyg_group_extremes', index, size,
          [int(is_max), *describe(wins, torch.bool), *tables(x, out, ties)])
    return out, ties, wins


def give_to_winners(index: Tensor, wins: Tensor, shares: Tensor) -> Tensor:
    out = new_output(shares, *wins.shape)
    _call('pyg_give_to_winners', index, shares.shape[0],
          [*describe(wins, torch.bool), *tables(shares, out)])
    return out
