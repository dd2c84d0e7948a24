r"""Calls :class:`torch.nn.MultiheadAttention` safely on padded sets.

In evaluation, that module takes a native fast path whose CUDA softmax counts
the attention scores in 32 bits, and overruns its memory beyond that.
"""
from types import SimpleNamespace
from typing import Optional

import torch
from torch import Tensor

from torch_geometric import is_compiling

MAX_SCORES = 2**31 - 1
MAX_SETS = 2**16 - 1  # The most blocks along one axis of a CUDA grid.

# Export puts its own form here. `None` leaves a call to the module.
FORMS = SimpleNamespace(exported=lambda *_: None)


def padding_bias(key: Tensor, mask: Optional[Tensor]) -> Tensor:
    r"""Returns a key padding mask for the valid elements in :obj:`mask`.
    It is floating-point, which rules the fast path out.
    """
    bias = torch.zeros_like(key.select(-1, 0))
    if mask is None:
        return bias
    # A softmax over no key at all is NaN on some devices.
    hidden = ~mask & mask.any(dim=-1, keepdim=True)
    return bias.masked_fill(hidden, float('-inf'))


def attend(attn: torch.nn.MultiheadAttention, query: Tensor, key: Tensor,
           bias: Tensor) -> Tensor:
    r"""Runs a batch-first :obj:`attn` in calls that 32 bits can index."""
    def run(query: Tensor, key: Tensor, bias: Optional[Tensor]) -> Tensor:
        return attn(query, key, key, bias, need_weights=False)[0]

    out = FORMS.exported(attn, query, key, bias)
    if out is not None:
        return out

    # Recorded graphs must not depend on the sizes that they were recorded at.
    if (not isinstance(query, Tensor) or query.dim() != 3 or is_compiling()
            or torch.jit.is_tracing()):
        return run(query, key, bias)

    if query.size(0) == 0:  # PyTorch cannot reshape an empty mask.
        return run(query, key, None)

    # Scores and projections both have to fit.
    sets, rows, keys = query.size(0), query.size(1), key.size(1)
    per_row = max(attn.num_heads * keys, 3 * attn.embed_dim)
    per_set = max(rows * per_row, 2 * keys * attn.embed_dim, 1)
    step = min(max(MAX_SCORES // per_set, 1), MAX_SETS)
    if sets > step:
        parts = zip(query.split(step), key.split(step), bias.split(step),
                    strict=True)
        return torch.cat([attend(attn, *part) for part in parts])

    step = max(MAX_SCORES // per_row, 1)
    if rows > step:  # One set alone is too large: its queries are split.
        return torch.cat(
            [run(part, key, bias) for part in query.split(step, dim=1)], dim=1)
    return run(query, key, bias)
