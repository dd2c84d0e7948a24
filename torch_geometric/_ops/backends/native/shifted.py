r"""Calls `csrc/message/shifted.cpp`."""
import array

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
from torch_geometric._ops.sparse.csr import IndexOutOfRange


def shifted_sum(
        edge_index: Tensor, source_row: int, num_targets: int, x: Tensor,
        shift: Tensor | None, weight: Tensor | None, root: float | None,
        is_rectified: bool, keeps_messages: bool,
        keeps_cuts: bool) -> tuple[Tensor, Tensor | None, Tensor | None]:
    count, width = edge_index.shape[1], x.shape[1]
    out = new_output(x, num_targets, width)
    messages = new_output(x, count, width) if keeps_messages else None
    is_cut = new_output(x, count, width,
                        dtype=torch.bool) if keeps_cuts else None
    _call('pyg_shifted_sum', edge_index, source_row, is_cut, root,
          [*tables(weight, messages, x, shift, out),
           int(is_rectified)])
    return out, messages, is_cut


def shifted_sum_grads(
        edge_index: Tensor, source_row: int, num_sources: int, grad: Tensor,
        messages: Tensor | None, is_cut: Tensor | None, weight: Tensor | None,
        root: float | None, for_shift: bool,
        for_weight: bool) -> tuple[Tensor, Tensor | None, Tensor | None]:
    count, width = edge_index.shape[1], grad.shape[1]
    grads = (new_output(grad, num_sources, width),
             new_output(grad, count, width) if for_shift else None,
             new_output(grad, count, 1) if for_weight else None)
    _call('pyg_shifted_sum_grads', edge_index, source_row, is_cut, root,
          tables(weight, messages, grad, *grads))
    return grads


def _call(function: str, edge_index: Tensor, source_row: int,
          is_cut: Tensor | None, root: float | None, rest: Words) -> None:
    try:
        call(function, [
            *describe_index(edge_index),
            source_row,
            *describe(is_cut, torch.bool),
            *((0, 0) if root is None else (array.array('d', [root]), 1)),
            torch.get_num_threads(),
            *rest,
        ])
    except IndexError as error:
        raise IndexOutOfRange(*error.args) from None
