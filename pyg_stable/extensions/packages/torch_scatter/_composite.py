"""Softmax, log-sum-exp and deviation by an index, in float32 or wider."""
import torch
from torch import Tensor

from pyg_stable.extensions.operators import ops

from ._scatter import count_members, upcast
from .utils import count_groups


def _real(src: Tensor) -> Tensor:
    if not src.is_floating_point():
        raise ValueError("This needs floating-point values. Convert them "
                         "with '.float()'")
    return upcast(src)


def scatter_softmax(src: Tensor, index: Tensor, dim: int = -1,
                    dim_size: int | None = None) -> Tensor:
    size = count_groups(index, dim, None, dim_size)
    return ops.scatter_softmax(_real(src), index, dim, size).to(src.dtype)


def _logsumexp(x: Tensor, index: Tensor, dim: int, size: int,
               eps: float) -> tuple[Tensor, Tensor]:
    """Returns each group's peak, and the logarithm of its sum below that."""
    peak = ops.scatter_extreme(x.detach(), index, dim, size, 'max')[0]
    peak = peak.masked_fill(peak.isinf(), 0.0)
    total = ops.scatter((x - ops.spread(peak, index, dim)).exp(), index, dim,
                        size, 'sum')
    return peak, (total.masked_fill(total == 0, 1.0) + eps).log().masked_fill(
        total == 0, float('-inf'))


def scatter_log_softmax(src: Tensor, index: Tensor, dim: int = -1,
                        eps: float = 1e-12,
                        dim_size: int | None = None) -> Tensor:
    x = _real(src)
    peak, rest = _logsumexp(x, index, dim,
                            count_groups(index, dim, None, dim_size), eps)
    rest = rest.masked_fill(rest == float('-inf'), 0.0)
    return (x - ops.spread(peak, index, dim) -
            ops.spread(rest, index, dim)).to(src.dtype)


def scatter_logsumexp(src: Tensor, index: Tensor, dim: int = -1,
                      out: Tensor | None = None, dim_size: int | None = None,
                      eps: float = 1e-12) -> Tensor:
    """A group with no finite value gives zero."""
    peak, rest = _logsumexp(_real(src), index, dim,
                            count_groups(index, dim, out, dim_size), eps)
    found = peak + rest if out is None else torch.logaddexp(
        peak + rest,
        upcast(out).clone())
    found = found.masked_fill(found == float('-inf'), 0.0).to(src.dtype)
    return found if out is None else out.copy_(found)


def scatter_std(src: Tensor, index: Tensor, dim: int = -1,
                out: Tensor | None = None, dim_size: int | None = None,
                unbiased: bool = True) -> Tensor:
    size = count_groups(index, dim, out, dim_size)
    x = upcast(src) if src.is_floating_point() else src.float()
    gaps = x - ops.spread(ops.scatter(x, index, dim, size, 'mean'), index, dim)
    squares = ops.scatter(gaps * gaps, index, dim, size, 'sum')
    squares = squares if out is None else out.add_(squares)
    count = (count_members(x, index, dim, size) - int(unbiased)).clamp(min=1)
    variance = squares / (count.to(x.dtype) + 1e-6)
    # The root of zero would give the gradient NaN.
    std = variance.masked_fill(variance == 0, 1.0).sqrt() * (variance != 0)
    return std.to(src.dtype) if src.is_floating_point() else std
