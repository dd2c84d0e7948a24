r"""The plain form of an operation that computes gradients."""
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from torch_geometric._runtime import autograd_in_kernel

Inputs = Sequence[Tensor | None]


def derivatives(function: Callable[..., Sequence[Tensor]], inputs: Inputs,
                wanted: Inputs, grads: Inputs) -> tuple[Tensor, ...]:
    r"""Runs :obj:`function` again, and pulls :obj:`grads` back through it.
    The result is as :func:`empty_grads` of :obj:`wanted`.
    """
    is_followed = torch.is_grad_enabled()
    like = next(x for x in inputs if x is not None)
    with autograd_in_kernel(), torch.autocast(like.device.type, enabled=False):
        # Each input gets a node of its own, even if two are one tensor.
        zero = like.new_zeros((), requires_grad=True)
        own: list = [None if x is None else x - zero for x in inputs]
        pulls = [(out, grad)
                 for out, grad in zip(function(*own), grads, strict=True)
                 if grad is not None]
        asked = [x for x, w in zip(own, wanted, strict=True) if w is not None]
        outs, vectors = zip(*pulls, strict=True)
        found = iter(
            torch.autograd.grad(outs, asked, vectors, create_graph=is_followed,
                                materialize_grads=True))
    return tuple(
        like.new_empty(0) if x is None else next(found).contiguous()
        for x in wanted)


def empty_grads(like: Tensor, wanted: Inputs) -> tuple[Tensor, ...]:
    r"""A gradient that is absent or not asked for has no elements."""
    return tuple(like.new_empty(0 if x is None else x.shape) for x in wanted)


def needed(grads: Sequence[Tensor],
           needs: Sequence[bool]) -> list[Tensor | None]:
    r"""Returns what :meth:`Operation.backward` does."""
    return [grads[i] if need else None for i, need in enumerate(needs)]
