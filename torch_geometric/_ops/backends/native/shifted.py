r"""Calls `csrc/message/shifted.cpp`."""
import torch
from torch import Tensor

from torch_geometric._ops.backends.native.ffi import (
    call,
    describe_index,
    new_output,
    tables,
)
from torch_geometric._ops.sparse.csr import IndexOutOfRange


def shifted_sum(source: Tensor, target: Tensor, num_targets: int, x: Tensor,
                shift: Tensor | None, weight: Tensor | None,
                is_rectified: bool,
                keeps_messages: bool) -> tuple[Tensor, Tensor | None]:
    out = new_output(x, num_targets, x.size(1))
    messages = new_output(x, len(source),
                          x.size(1)) if keeps_messages else None
    _call('pyg_shifted_sum', source, target, weight, messages, is_rectified, x,
          shift, out)
    return out, messages


def shifted_sum_grads(
        source: Tensor, target: Tensor, num_sources: int, grad: Tensor,
        messages: Tensor | None, weight: Tensor | None, is_rectified: bool,
        for_shift: bool,
        for_weight: bool) -> tuple[Tensor, Tensor | None, Tensor | None]:
    count, width = len(source), grad.size(1)
    grads = (new_output(grad, num_sources, width),
             new_output(grad, count, width) if for_shift else None,
             new_output(grad, count, 1) if for_weight else None)
    _call('pyg_shifted_sum_grads', source, target, weight, messages,
          is_rectified, grad, *grads)
    return grads


def _call(function: str, source: Tensor, target: Tensor, weight: Tensor | None,
          messages: Tensor | None, is_rectified: bool, *rest:
          Tensor | None) -> None:
    try:
        call(function, [
            *describe_index(source),
            *describe_index(target),
            *tables(weight, messages),
            is_rectified,
            torch.get_num_threads(),
            *tables(*rest),
        ])
    except IndexError as error:
        raise IndexOutOfRange(*error.args) from None
