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
    new_table,
    tables,
)
from torch_geometric._ops.sparse.csr import IndexOutOfRange


def shifted_sum(
        edge_index: Tensor, source_row: int, num_targets: int, x: Tensor,
        shift: Tensor | None, weight: Tensor | None, root: float | None,
        is_rectified: bool, keeps_messages: bool,
        keeps_cuts: bool) -> tuple[Tensor, Tensor | None, Tensor | None]:
    count, width = edge_index.shape[1], x.shape[1]
    inputs = tables(x, shift)  # This checks `x`, which the results are like.
    out, of_out = new_table(x, num_targets, width)
    messages, of_messages = new_table(x, count, width, keeps_messages)
    is_cut = new_output(x, count, width,
                        dtype=torch.bool) if keeps_cuts else None
    _call('pyg_shifted_sum', edge_index, source_row,
          [is_cut, count * width] if keeps_cuts else [0, 0], root,
          [*tables(weight), *of_messages, *inputs, *of_out,
           int(is_rectified)])
    return out, messages, is_cut


def shifted_sum_grads(
        edge_index: Tensor, source_row: int, num_sources: int, grad: Tensor,
        messages: Tensor | None, is_cut: Tensor | None, weight: Tensor | None,
        root: float | None, for_shift: bool,
        for_weight: bool) -> tuple[Tensor, Tensor | None, Tensor | None]:
    count, width = edge_index.shape[1], grad.shape[1]
    inputs = tables(weight, messages, grad)
    x_grad, of_x = new_table(grad, num_sources, width)
    shift_grad, of_shift = new_table(grad, count, width, for_shift)
    weight_grad, of_weight = new_table(grad, count, 1, for_weight)
    _call('pyg_shifted_sum_grads', edge_index, source_row,
          describe(is_cut, torch.bool), root,
          [*inputs, *of_x, *of_shift, *of_weight])
    return x_grad, shift_grad, weight_grad


def _call(function: str, edge_index: Tensor, source_row: int, cuts: Words,
          root: float | None, rest: Words) -> None:
    try:
        call(function, [
            *describe_index(edge_index),
            source_row,
            *cuts,
            *((0, 0) if root is None else (array.array('d', [root]), 1)),
            torch.get_num_threads(),
            *rest,
        ])
    except IndexError as error:
        raise IndexOutOfRange(*error.args) from None
