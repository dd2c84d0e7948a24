r"""The moments and the extremes of groups of rows, with no sort.

Each takes a matrix of float32 or float64 in an eager call, and raises an
:class:`IndexError` for a group out of range. Backward reads no input but the
index, so the caller may edit them.
"""
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops.dispatch.backends import known_kernel
from torch_geometric._ops.segment.reduce import sum_by_group
from torch_geometric._torch import apply_eagerly, is_backward_followed

OptTensor = Tensor | None


def group_moments(x: Tensor, index: Tensor, size: int) -> tuple[Tensor, ...]:
    r"""Returns the mean and the variance of each group."""
    has_backward = x.requires_grad and torch.is_grad_enabled()
    return apply_eagerly(_Moments, x, index, size, has_backward)[:2]


def normalize_rows(x: Tensor, index: Tensor, center: Tensor, scale: Tensor,
                   bias: Tensor) -> Tensor:
    r"""Returns :obj:`(x - center[index]) * scale[index] + bias[index]`.
    Backward reads :obj:`scale`.
    """
    return apply_eagerly(_Normalize, x, center, scale, bias, index,
                         torch.is_grad_enabled())[0]


def group_extremes(x: Tensor, index: Tensor, size: int,
                   is_max: bool) -> Tensor:
    r"""Ties share the gradient, and an empty group gives zeros."""
    return apply_eagerly(_Extremes, x, index, size, is_max)


def plain_scale_rows(index: Tensor, x: Tensor, center: OptTensor,
                     scale: Tensor, bias: OptTensor, others: OptTensor,
                     keeps_centered: bool) -> tuple[OptTensor, ...]:
    r"""Given :obj:`others`, it also adds up :obj:`x` and :obj:`x * others`."""
    centered = x if center is None else x - center.index_select(0, index)
    out = centered * scale.index_select(0, index)
    out = out if bias is None else out + bias.index_select(0, index)
    sums = [None, None] if others is None else [
        sum_by_group(index, len(scale), rows) for rows in (x, x * others)
    ]
    return out, centered if keeps_centered else None, *sums


def plain_give_to_winners(index: Tensor, wins: Tensor,
                          shares: Tensor) -> Tensor:
    return shares.index_select(0, index).where(wins, 0)


class _Moments(torch.autograd.Function):
    r"""The deviations are a result too, so double backward follows them."""
    @staticmethod
    def forward(ctx: Any, x: Tensor, index: Tensor, size: int,
                has_backward: bool) -> tuple[OptTensor, ...]:
        count, mean, var, centered = known_kernel('group_moments', x)(
            index=index, size=size, x=x, keeps_centered=has_backward)
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(index, count, centered)
        return mean, var, centered

    @staticmethod
    def backward(ctx: Any, of_mean: OptTensor, of_var: OptTensor,
                 of_centered: OptTensor) -> tuple[OptTensor, ...]:
        index, count, centered = ctx.saved_tensors
        bias = None if of_mean is None else of_mean / count
        if of_var is None:
            out = None if bias is None else bias.index_select(0, index)
        else:
            kernel = (plain_scale_rows if is_backward_followed(
                of_mean, of_var) else known_kernel('scale_rows', centered))
            out = kernel(index=index, x=centered, center=None,
                         scale=of_var / (count / 2), bias=bias, others=None,
                         keeps_centered=False)[0]
        if of_centered is not None:
            shift = sum_by_group(index, len(count), of_centered) / count
            term = of_centered - shift.index_select(0, index)
            out = term if out is None else out + term
        return out, None, None, None


class _Normalize(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, center: Tensor, scale: Tensor,
                bias: Tensor, index: Tensor,
                has_backward: bool) -> tuple[Tensor, OptTensor]:
        out, centered, *_ = known_kernel('scale_rows',
                                         x)(index=index, x=x, center=center,
                                            scale=scale, bias=bias,
                                            others=None,
                                            keeps_centered=has_backward
                                            and any(ctx.needs_input_grad))
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(index, scale, centered)
        return out, centered

    @staticmethod
    def backward(ctx: Any, grad: OptTensor,
                 of_centered: OptTensor) -> tuple[OptTensor, ...]:
        index, scale, centered = ctx.saved_tensors
        of_x = of_center = sums = dots = None
        if grad is not None:
            kernel: Any = (plain_scale_rows if is_backward_followed(grad) else
                           known_kernel('scale_rows', grad))
            of_x, _, sums, dots = kernel(index=index, x=grad, center=None,
                                         scale=scale, bias=None,
                                         others=centered, keeps_centered=False)
            of_center = -sums * scale
        if of_centered is not None:
            own = -sum_by_group(index, len(scale), of_centered)
            of_x = of_centered if of_x is None else of_x + of_centered
            of_center = own if of_center is None else of_center + own
        return of_x, of_center, dots, sums, None, None


class _Extremes(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, index: Tensor, size: int,
                is_max: bool) -> Tensor:
        out, ties, wins = known_kernel('group_extremes',
                                       x)(index=index, size=size, x=x,
                                          is_max=is_max)
        ctx.save_for_backward(index, ties.clamp_(min=1), wins)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[OptTensor, ...]:
        index, ties, wins = ctx.saved_tensors
        kernel = (plain_give_to_winners if is_backward_followed(grad) else
                  known_kernel('give_to_winners', grad))
        return kernel(index=index, wins=wins,
                      shares=grad / ties), None, None, None
