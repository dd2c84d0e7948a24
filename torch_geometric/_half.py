r"""Takes half-precision maths to float32 and back, also under TorchScript."""
import torch
from torch import Tensor


def is_half(x: Tensor) -> bool:
    # `torch.fx` passes proxies, which have no type to ask for.
    return isinstance(x, Tensor) and (x.dtype == torch.float16
                                      or x.dtype == torch.bfloat16)


def widen(x: Tensor) -> Tensor:
    return x.float() if is_half(x) else x


def narrow(x: Tensor, like: Tensor) -> Tensor:
    r"""Undoes :func:`widen` for a result that was computed from it."""
    return x.to(like.dtype) if is_half(like) else x


def narrow_to_product(x: Tensor, first: Tensor, second: Tensor) -> Tensor:
    r"""As :func:`narrow`, for a result of two tensors of any types."""
    if is_half(first) and is_half(second) and first.dtype == second.dtype:
        return x.to(first.dtype)
    return x
