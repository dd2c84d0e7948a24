r"""Finds and registers the kernels of operations that need no plan."""
import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops.select import select_backend
from torch_geometric._runtime import NAMESPACE, call_uncompiled


def kernel_for(subject: str, operation: str, *tensors: Tensor) -> Callable:
    kernels = select_backend(operation, list(tensors), subject=subject)
    return getattr(kernels, operation)


def register(name: str, schema: str, run: Callable, shape: Callable,
             backward: Callable | None = None) -> Any:
    r"""Returns an operation that TorchScript, the compiler and export keep
    whole. Stored graphs hold its name and schema, so neither may ever change.

    Args:
        name: The name of the operation.
        schema: Its arguments and results.
        run: Computes the result, on any device.
        shape: Returns an empty result.
        backward: Returns the gradients. Each tensor argument is saved for it.
    """
    qualified = f'{NAMESPACE}::{name}'
    # Each reads its input on the host, which a CUDA graph cannot replay.
    unsafe = getattr(torch.Tag, 'cudagraph_unsafe', None)  # From 2.8.
    tags = [torch.Tag.pt2_compliant_tag, *([unsafe] if unsafe else [])]
    torch.library.define(qualified, schema, tags=tags)
    torch.library.impl(qualified, 'default',
                       functools.partial(call_uncompiled, run))
    torch.library.register_fake(qualified, shape)
    if backward is not None:
        torch.library.register_autograd(qualified, backward,
                                        setup_context=_save_tensors)
    return getattr(getattr(torch.ops, NAMESPACE), name)


def _save_tensors(ctx: Any, inputs: tuple, output: Tensor) -> None:
    ctx.save_for_backward(*[x for x in inputs if isinstance(x, Tensor)])


def unknown_size() -> Any:
    return torch.library.get_ctx().new_dynamic_size()


def draw_key() -> Tensor:
    r"""Draws the one number from which all choices of a call follow. It comes
    from the CPU's generator on any device, so each device chooses alike.
    """
    return torch.randint(4611686018427387904, [1], device='cpu')  # 2**62
