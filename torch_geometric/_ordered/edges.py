r"""Differentiable operations over the edges of a graph, none of which makes a
tensor of edges by channels. Values per edge are in the caller's order.
"""
import functools
import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from torch_geometric._ordered import products
from torch_geometric._ordered.dispatch import runs_eagerly
from torch_geometric._ordered.kernels import (
    gather_rows,
    reduce_buckets,
    sum_rows,
)
from torch_geometric._ordered.plan import Plan
from torch_geometric._ordered.rows import select_rows


class Edges(NamedTuple):
    r"""The plans of both ends of the edges, and how messages are reduced.

    Node features are :obj:`[N, H, C]`, and values per edge :obj:`[E, H]`.
    """
    source: Plan
    target: Plan
    mean: bool = False
    copies: bool = True  # Whether backward needs a copy of the sources.

    @property
    def num_edges(self) -> int:
        return self.source.index.numel()

    def aggregate(self, x: Tensor, weight: Tensor | None = None) -> Tensor:
        r"""Reduces :obj:`x[source] * weight` by target."""
        if weight is None:
            dtype, (x, ) = x.dtype, widen(x)
        else:
            dtype = torch.promote_types(x.dtype, weight.dtype)
            x, weight = widen(x, weight)
            x = _snapshot(x, self.copies and weight.requires_grad)
        out = _spmm(x, weight, self.source, self.target)
        if self.mean:
            out = out.div_(self.target.count.clamp(min=1).view(-1, 1, 1))
        return out.to(dtype)

    def dot(self, x_j: Tensor, x_i: Tensor) -> Tensor:
        r"""Returns :obj:`(x_j[source] * x_i[target]).sum(-1)`, widened."""
        x_j, x_i = widen(x_j, x_i)
        x_j = _snapshot(x_j, self.copies and x_i.requires_grad)
        x_i = _snapshot(x_i, x_j.requires_grad)
        return _sddmm(x_j, x_i, self.source, self.target)

    def softmax(self, scores: Tensor) -> Tensor:
        r"""Normalizes over the edges of each target, and widens."""
        return _Softmax.apply(*widen(scores), self.target)

    def at_source(self, values: Tensor) -> Tensor:
        return gather_rows(values, self.source.index)

    def at_target(self, values: Tensor) -> Tensor:
        return gather_rows(values, self.target.index)


def widen(*tensors: Tensor) -> list[Tensor]:
    r"""Casts to one common type, which is float32 or wider."""
    dtypes = [tensor.dtype for tensor in tensors]
    dtype = functools.reduce(torch.promote_types, dtypes, torch.float32)
    return [tensor.to(dtype) for tensor in tensors]


def _snapshot(x: Tensor, is_saved: bool) -> Tensor:
    r"""Copies features that backward will read. A gather would have, so the
    caller may go on to edit them in place.

    The copy lies head by head, as the products read it.
    """
    if not is_saved or not torch.is_grad_enabled():
        return x
    heads = x.transpose(0, 1).clone(memory_format=torch.contiguous_format)
    return heads.transpose(0, 1)


def _spmm(x: Tensor, weight: Tensor | None, source: Plan,
          target: Plan) -> Tensor:
    if runs_eagerly(x) and (weight is None or runs_eagerly(weight)):
        return _SpMM.apply(x, weight, source, target)
    x_j = x.index_select(0, source.index)
    x_j = x_j if weight is None else x_j * weight.unsqueeze(-1)
    return sum_rows(x_j, target.index, target.size)


def _sddmm(x_j: Tensor, x_i: Tensor, source: Plan, target: Plan) -> Tensor:
    if runs_eagerly(x_j) and runs_eagerly(x_i):
        return _SDDMM.apply(x_j, x_i, source, target)
    x_j = x_j.index_select(0, source.index)
    return (x_j * x_i.index_select(0, target.index)).sum(-1)


def _own(out: Tensor) -> Tensor:
    # Autograd forbids in-place edits of a view that a `Function` returns.
    return out.detach()


class _SpMM(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor | None, source: Plan,
                target: Plan) -> Tensor:
        for_x, for_weight = ctx.needs_input_grad[:2]
        ctx.save_for_backward(x if for_weight else None,
                              weight if for_x else None)
        ctx.plans = (source, target)
        return _own(products.spmm(x, weight, source, target))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), (source, target) = ctx.saved_tensors, ctx.plans
        for_x, for_weight = ctx.needs_input_grad[:2]
        return (_spmm(grad, weight, target, source) if for_x else None,
                _sddmm(x, grad, source, target) if for_weight else None, None,
                None)


class _SDDMM(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x_j: Tensor, x_i: Tensor, source: Plan,
                target: Plan) -> Tensor:
        for_j, for_i = ctx.needs_input_grad[:2]
        ctx.save_for_backward(x_j if for_i else None, x_i if for_j else None)
        ctx.plans = (source, target)
        return _own(products.sddmm(x_j, x_i, source, target))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x_j, x_i), (source, target) = ctx.saved_tensors, ctx.plans
        for_j, for_i = ctx.needs_input_grad[:2]
        return (_spmm(x_i, grad, target, source) if for_j else None,
                _spmm(x_j, grad, source, target) if for_i else None, None,
                None)


class _Softmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, plan: Plan) -> Tensor:
        # A group that is all `-inf` gives zeros, as in `utils.softmax`.
        peak = _group_max(scores.detach(), plan)
        peak.masked_fill_(peak == -math.inf, 0.0)
        out = select_rows(peak.neg_(), plan.index).add_(scores).exp_()
        total = sum_rows(out, plan.index, plan.size)
        total.masked_fill_(total == 0, 1.0)
        out.div_(select_rows(total, plan.index))
        ctx.save_for_backward(out)
        ctx.plan = plan
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        (out, ), plan = ctx.saved_tensors, ctx.plan
        product = grad * out
        mean = gather_rows(sum_rows(product, plan.index, plan.size),
                           plan.index)
        if torch.is_grad_enabled() or not runs_eagerly(grad):
            return product - mean * out, None
        return product.addcmul_(mean, out, value=-1), None


def _group_max(rows: Tensor, plan: Plan) -> Tensor:
    if products.has_shortcuts(rows):
        return torch.segment_reduce(select_rows(rows, plan.order), 'max',
                                    offsets=plan.ptr, unsafe=True)
    return reduce_buckets(rows, plan, 'amax')
