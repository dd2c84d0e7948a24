r"""The maximum or minimum of each group. Ties share the gradient."""
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ordered.kernels import gather_rows, sum_rows
from torch_geometric._ordered.plan import Plan
from torch_geometric._ordered.rows import select_rows


def extreme_rows(rows: Tensor, plan: Plan, reduce: str) -> Tensor:
    r"""Takes :obj:`"amax"` or :obj:`"amin"`. An empty group gives zero."""
    return _Extreme.apply(rows if torch.is_grad_enabled() else rows.detach(),
                          plan, reduce)


class _Extreme(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, plan: Plan, reduce: str) -> Tensor:
        shapes, pad, unsort = plan.buckets
        outs = []
        sizes = [count * width for count, width in shapes]
        for slots, shape in zip(pad.source.split(sizes), shapes, strict=True):
            # A group is padded with its own first row.
            slots = slots.view(shape)
            slots = slots.where(slots < rows.size(0), slots[:, :1])
            bucket = select_rows(rows, slots.view(-1)).view(*shape, -1)
            outs.append(getattr(bucket, reduce)(dim=1))
        outs.append(rows.new_zeros(1, rows.size(1)))

        out = torch.cat(outs).index_select(0, unsort.source)
        if ctx.needs_input_grad[
                0]:  # Neither tensor is kept: both may be edited.
            ctx.save_for_backward(select_rows(out, plan.index).eq_(rows))
        ctx.plan = plan
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        (wins, ), plan = ctx.saved_tensors, ctx.plan
        ties = sum_rows(wins, plan.index, plan.size).clamp_(min=1)
        return gather_rows(grad / ties, plan.index).mul_(wins), None, None
