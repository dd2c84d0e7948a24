r"""The sum of :obj:`weight * relu(x[source] + shift)`, in one pass over
unsorted edges. Backward keeps a byte for each value, and the messages only for
the gradient of the weight.
"""
import functools
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops.dispatch.backends import known_kernel
from torch_geometric._ops.segment.reduce import sum_by_group
from torch_geometric._torch import apply_eagerly, is_backward_followed


def shifted_sum(edge_index: Tensor, source_row: int, num_targets: int,
                x: Tensor, shift: Tensor | None, weight: Tensor | None,
                is_rectified: bool, root: float | None = None) -> Tensor:
    r"""Takes tensors of float32 or of float64, in an eager call. :obj:`weight`
    is a column. With a :obj:`root`, it also adds :obj:`root * x`.
    """
    return apply_eagerly(_ShiftedSum, x, shift, weight,
                         (edge_index, source_row, num_targets, is_rectified,
                          root, torch.is_grad_enabled()))[0]


class _ShiftedSum(torch.autograd.Function):
    r"""The messages are a second result, so double backward follows them."""
    @staticmethod
    def forward(ctx: Any, x: Tensor, shift: Tensor | None,
                weight: Tensor | None,
                options: tuple) -> tuple[Tensor, Tensor | None]:
        edge_index, row, size, is_rectified, root, has_backward = options
        for_x, for_shift, for_weight, _ = ctx.needs_input_grad
        reaches_rows = has_backward and (for_x or for_shift)
        out, messages, is_cut = known_kernel(
            'shifted_sum',
            x)(edge_index=edge_index, source_row=row, num_targets=size, x=x,
               shift=shift, weight=weight, root=root,
               is_rectified=is_rectified, keeps_messages=has_backward
               and for_weight, keeps_cuts=reaches_rows and is_rectified)
        ctx.options = row, x.shape[0], root
        if messages is not None:
            ctx.set_materialize_grads(False)
        ctx.save_for_backward(edge_index, messages, is_cut,
                              weight if reaches_rows else None)
        return out, messages

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None,
                 of_messages: Tensor | None) -> tuple[Tensor | None, ...]:
        edge_index, messages, is_cut, weight = ctx.saved_tensors
        row, size, root = ctx.options
        _, for_shift, for_weight, _ = ctx.needs_input_grad
        if grad is None or of_messages is not None or is_backward_followed(
                grad):
            kernel: Any = functools.partial(plain_grads, rows=of_messages)
        else:
            kernel = known_kernel('shifted_sum_grads', grad)
        return (*kernel(edge_index=edge_index, source_row=row,
                        num_sources=size, grad=grad, messages=messages,
                        is_cut=is_cut, weight=weight, root=root,
                        for_shift=for_shift, for_weight=for_weight), None)


def plain_grads(edge_index: Tensor, source_row: int, num_sources: int,
                grad: Tensor | None, messages: Any, is_cut: Tensor | None,
                weight: Tensor | None, root: float | None, for_shift: bool,
                for_weight: bool,
                rows: Tensor | None = None) -> tuple[Tensor | None, ...]:
    r""":obj:`rows` is the gradient that the messages have by themselves."""
    source, target = edge_index[source_row], edge_index[1 - source_row]
    of_weight = None
    if grad is not None:
        sent = grad.index_select(0, target)
        if for_weight:
            of_weight = (sent * messages).sum(dim=1, keepdim=True)
        sent = sent if weight is None else sent * weight
        rows = sent if rows is None else sent + rows
    if rows is None:
        return None, None, None
    rows = rows if is_cut is None else rows.masked_fill(is_cut, 0)
    of_x = sum_by_group(source, num_sources, rows)
    if root is not None and grad is not None:
        of_x = of_x + root * grad
    return of_x, rows if for_shift else None, of_weight
