r"""Widening and safe division, also under TorchScript."""
from typing import TypeVar

import torch
from torch import Tensor

Scale = TypeVar('Scale', float, Tensor)


def is_half(x: Tensor) -> bool:
    # `torch.fx` passes proxies, which have no type to ask for.
    return isinstance(x, Tensor) and (x.dtype == torch.float16
                                      or x.dtype == torch.bfloat16)


def widen(x: Tensor) -> Tensor:
    return x.float() if is_half(x) else x


def widen_together(tensors: list[Tensor]) -> list[Tensor]:
    r"""As :func:`widen`, to the one type that holds them all."""
    tensors = [widen(x) for x in tensors]
    dtype = tensors[0].dtype
    for x in tensors[1:]:
        dtype = torch.promote_types(dtype, x.dtype)
    return [x.to(dtype) for x in tensors]


def narrow(x: Tensor, like: Tensor) -> Tensor:
    r"""Undoes :func:`widen` for a result that was computed from it."""
    return x.to(like.dtype) if is_half(like) else x


def narrow_after_power(x: Tensor, like: Tensor) -> Tensor:
    r"""As :func:`narrow`, for a formula with a norm or a power. A GPU's
    autocast returns those in float32.
    """
    if not torch.jit.is_scripting():
        if is_half(like) and _is_gpu_autocast(like):
            return x
    return narrow(x, like)


def _is_gpu_autocast(x: Tensor) -> bool:
    kind = x.device.type
    return kind in ('cuda', 'mps', 'xpu') and torch.is_autocast_enabled(kind)


def narrow_to_product(x: Tensor, first: Tensor, second: Tensor) -> Tensor:
    r"""As :func:`narrow`, for a result of two tensors of any types."""
    if is_half(first) and is_half(second) and first.dtype == second.dtype:
        return x.to(first.dtype)
    return x


def or_one(scale: Scale) -> Scale:
    r"""A largest value of zero leaves only zeros, which need no scaling."""
    return scale + (scale == 0)


def divide(numerator: Tensor, denominator: Tensor) -> Tensor:
    r"""For a numerator that vanishes with its denominator: zero there."""
    return numerator / (denominator + (denominator == 0))


def normalize(x: Tensor, p: float = 2.0, dim: int = -1) -> Tensor:
    r"""As :func:`torch.nn.functional.normalize`, but a zero row stays zero in
    half precision, and passes on a gradient of zero, not of 1e12.
    """
    wide = widen(x)
    norm = wide.norm(p, dim, keepdim=True)
    norm = torch.where(norm == 0, float('inf'), norm.clamp_min(1e-12))
    return narrow_after_power(wide / norm, x)


def normalize_adjacency(adj: Tensor, degree: Tensor) -> Tensor:
    # Below this a cluster is unused, and the gradient would overflow.
    scale = torch.where(degree > 1e-20, degree, float('inf')).rsqrt()
    return adj * scale.unsqueeze(1) * scale.unsqueeze(2)
