r"""The sum of :obj:`weight * relu(x[source] + shift)` on a small graph, in one
pass over unsorted edges. Backward keeps what plain operations would keep.
"""
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops.dispatch.backends import run_kernel
from torch_geometric._ops.message.graph import Edges
from torch_geometric._torch import is_eager, is_watched


def shifted_sum(edges: Edges, x: Tensor, shift: Tensor | None,
                weight: Tensor | None, is_rectified: bool) -> Tensor:
    r"""Takes tensors of one dtype, in an eager call. :obj:`weight` is a
    column.
    """
    return _ShiftedSum.apply(x, shift, weight, edges, is_rectified,
                             torch.is_grad_enabled())[0]


class _ShiftedSum(torch.autograd.Function):
    r"""The messages are a second result, so double backward follows them."""
    @staticmethod
    def forward(ctx: Any, x: Tensor, shift: Tensor | None,
                weight: Tensor | None, edges: Edges, is_rectified: bool,
                has_backward: bool) -> tuple[Tensor, Tensor | None]:
        source, target = edges.source.index, edges.target.index
        needs = ctx.needs_input_grad
        reaches_rows = has_backward and (needs[0] or needs[1])
        out, messages = run_kernel(
            'shifted_sum', x, source=source, target=target,
            num_targets=edges.num_targets, x=x, shift=shift, weight=weight,
            is_rectified=is_rectified,
            keeps_messages=(reaches_rows and is_rectified)
            or (has_backward and needs[2]))
        ctx.num_sources, ctx.is_rectified = len(x), is_rectified
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(source, target, messages,
                              weight if reaches_rows else None)
        return out, messages

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None,
                 of_messages: Tensor | None) -> tuple[Tensor | None, ...]:
        source, target, messages, weight = ctx.saved_tensors
        _, for_shift, for_weight = ctx.needs_input_grad[:3]
        args = dict(source=source, target=target, num_sources=ctx.num_sources,
                    grad=grad, messages=messages, weight=weight,
                    is_rectified=ctx.is_rectified, for_shift=for_shift,
                    for_weight=for_weight)
        if (grad is None or of_messages is not None or torch.is_grad_enabled()
                or not is_eager(grad) or is_watched()):
            grads = plain_grads(**args, rows=of_messages)
        else:
            grads = run_kernel('shifted_sum_grads', grad, **args)
        return (*grads, None, None, None)


def plain_grads(source: Tensor, target: Tensor, num_sources: int,
                grad: Tensor | None, messages: Any, weight: Tensor | None,
                is_rectified: bool, for_shift: bool, for_weight: bool,
                rows: Tensor | None = None) -> tuple[Tensor | None, ...]:
    r""":obj:`rows` is the gradient that the messages have by themselves."""
    of_weight = None
    if grad is not None:
        grad = grad.index_select(0, target)
        if for_weight:
            of_weight = (grad * messages).sum(dim=1, keepdim=True)
        grad = grad if weight is None else grad * weight
        rows = grad if rows is None else grad + rows
    if rows is None:
        return None, None, None
    if is_rectified:
        rows = torch.ops.aten.threshold_backward(rows, messages, 0)
    of_x = rows.new_zeros(num_sources, rows.size(1)).index_add(0, source, rows)
    return of_x, rows if for_shift else None, of_weight
