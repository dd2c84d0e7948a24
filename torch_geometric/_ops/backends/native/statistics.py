r"""Calls `csrc/message/statistics.cpp`."""
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops.backends.native.ffi import (
    Words,
    call,
    describe,
    describe_index,
    new_output,
    new_table,
    tables,
)

OptTensor = Tensor | None


def _call(function: str, index: Tensor, size: int, inputs: Words, *outputs:
          tuple[Any, Words]) -> tuple[Any, ...]:
    words = [*describe_index(index), size, torch.get_num_threads(), *inputs]
    for _, table in outputs:
        words += table
    call(function, words)
    return tuple([out for out, _ in outputs])


def group_moments(index: Tensor, size: int, x: Tensor,
                  keeps_centered: bool) -> tuple[OptTensor, ...]:
    rows, width = x.shape
    return _call('pyg_group_moments', index, size, tables(x),
                 new_table(x, size, 1), new_table(x, size, width),
                 new_table(x, size, width),
                 new_table(x, rows, width, keeps_centered))


def scale_rows(index: Tensor, x: Tensor, center: OptTensor, scale: Tensor,
               bias: OptTensor, others: OptTensor,
               keeps_centered: bool) -> tuple[OptTensor, ...]:
    (rows, width), size = x.shape, scale.shape[0]
    return _call('pyg_scale_rows', index, size,
                 tables(x, center, scale, bias, others),
                 new_table(x, rows, width),
                 new_table(x, rows, width, keeps_centered),
                 new_table(x, size, width, others is not None),
                 new_table(x, size, width, others is not None))


def group_extremes(index: Tensor, size: int, x: Tensor,
                   is_max: bool) -> tuple[Tensor, Tensor, Tensor]:
    rows, width = x.shape
    wins = new_output(x, rows, width, dtype=torch.bool)
    inputs = [int(is_max), *describe(wins, torch.bool), *tables(x)]
    out, ties = _call('pyg_group_extremes', index, size, inputs,
                      new_table(x, size, width), new_table(x, size, width))
    return out, ties, wins


def give_to_winners(index: Tensor, wins: Tensor, shares: Tensor) -> Tensor:
    rows, width = wins.shape
    return _call('pyg_give_to_winners', index, shares.shape[0],
                 [*describe(wins, torch.bool), *tables(shares)],
                 new_table(shares, rows, width))[0]
