r"""A linear layer that skips zeros: those of sparse features, and the last
rows of a sampled batch, which have no edges or no gradient.
"""
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric._ops.dispatch import heuristics
from torch_geometric._ops.dispatch.backends import has_kernel
from torch_geometric._ops.message.graph import Edges
from torch_geometric._torch import as_array

_STEP = 512  # Rows are looked at in blocks of this many.
_MIN_WIDTH_IF_SPARSE, _MAX_DENSITY = 256, 0.08


def linear_without_zeros(x: Any, weight: Any, bias: Any) -> Tensor:
    if not (x.dim() == 2 and len(x) >= 4 * _STEP and x.is_contiguous()
            and heuristics.why_plain(weight) is None and weight.dim() == 2
            and len(weight) >= 32 and weight.size(1) == x.size(1) >= 32
            and weight.dtype == x.dtype and weight.is_cpu and
            (bias is None or heuristics.why_plain(bias) is None
             and bias.shape == weight.shape[:1] and bias.dtype == x.dtype)
            and isinstance(F.linear, type(len))
            and np.isfinite(as_array(weight.detach())).all()):  # 0 * NaN.
        return F.linear(x, weight, bias)
    if (not x.requires_grad and x.size(1) >= _MIN_WIDTH_IF_SPARSE
            and (out := _of_sparse(x, weight)) is not None):
        return out if bias is None else out + bias
    return _LeadingRows.apply(x, weight, bias)


def _of_sparse(x: Tensor, weight: Tensor) -> Tensor | None:
    values = as_array(x)
    some = values[::len(values) // 64]
    if (np.count_nonzero(some) > _MAX_DENSITY * some.size
            or not has_kernel('normalized_sum', x)):
        return None
    is_entry = values != 0
    if not 0 < np.count_nonzero(is_entry) <= 2 * _MAX_DENSITY * values.size:
        return None
    places = np.flatnonzero(is_entry)
    rows, columns = map(torch.from_numpy, np.divmod(places, x.size(1)))
    entries = torch.from_numpy(values.reshape(-1)[places]).view(-1, 1)
    edges = Edges.unsorted(columns, x.size(1), rows, len(x), False)
    return edges.aggregate(weight.t().contiguous(), entries)


def _count_leading(rows: Tensor) -> int:
    r"""All rows from that one on are zero. Only those are read."""
    if rows[-1].any():
        return len(rows)
    stop = len(rows)
    while stop > 0 and not any(rows[max(stop - _STEP, 0):stop].aminmax()):
        stop -= _STEP
    return max(stop, 0)


class _LeadingRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor,
                bias: Tensor | None) -> Tensor:
        needs_x, needs_weight, _ = ctx.needs_input_grad
        ctx.save_for_backward(x if needs_weight else None,
                              weight if needs_x else None)
        ctx.count = count = _count_leading(x)
        if count == len(x):
            return F.linear(x, weight, bias)
        out = x.new_empty(len(x), len(weight))
        if bias is None:
            torch.mm(x[:count], weight.t(), out=out[:count])
        else:
            torch.addmm(bias, x[:count], weight.t(), out=out[:count])
        out[count:] = 0 if bias is None else bias
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        needs_x, needs_weight, needs_bias = ctx.needs_input_grad
        # A zero has a derivative, which a second backward needs.
        if (torch.is_grad_enabled() or heuristics.why_plain(grad) is not None
                or (count := _count_leading(grad)) == ctx.count == len(grad)):
            return (grad @ weight if needs_x else None,
                    grad.t() @ x if needs_weight else None,
                    grad.sum(dim=0) if needs_bias else None)

        part, of_x = grad[:count], None
        if needs_x:
            # The system's zeros cost nothing until they are written.
            of_x = torch.from_numpy(
                np.zeros((len(grad), weight.size(1)), f'f{grad.itemsize}'))
            torch.mm(part, weight, out=of_x[:count])
        both = min(count, ctx.count)
        if needs_weight and both < count and not part[both:].sum().isfinite():
            both = count
        return (of_x, part[:both].t() @ x[:both] if needs_weight else None,
                part.sum(dim=0) if needs_bias else None)
