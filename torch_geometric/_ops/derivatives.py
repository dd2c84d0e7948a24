r"""The operations that compute the gradients of another."""
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops.operation import IndexedOperation, Tensors
from torch_geometric._torch import autograd_in_kernel


def empty_grads(like: Tensor, wanted: Tensors) -> tuple[Tensor, ...]:
    r"""A gradient that is absent or not asked for has no elements."""
    return tuple(
        like.new_empty(0 if x is None else x.shape) for x in wanted.values())


def derivatives(operation: IndexedOperation, wanted: Tensors,
                grads: list[Tensor | None], **args: Any) -> tuple[Tensor, ...]:
    r"""Runs the plain form again, and pulls :obj:`grads` back through it. The
    result is as :func:`empty_grads`.
    """
    is_followed = torch.is_grad_enabled()
    names = [name for name, x in wanted.items() if x is not None]
    like = args[names[0]]
    with autograd_in_kernel(), torch.autocast(like.device.type, enabled=False):
        # Each input gets a node of its own, even if two are one tensor.
        zero = like.new_zeros((), requires_grad=True)
        own = {name: args[name] - zero for name in names}
        outs = operation.plain(**(args | own))
        outs = outs if isinstance(outs, tuple) else [outs]
        pulls = [(out, grad) for out, grad in zip(outs, grads, strict=True)
                 if grad is not None]
        outs, vectors = zip(*pulls, strict=True)
        found = iter(
            torch.autograd.grad(outs, [*own.values()], vectors,
                                create_graph=is_followed,
                                materialize_grads=True))
    return tuple(
        like.new_empty(0) if x is None else next(found).contiguous()
        for x in wanted.values())
