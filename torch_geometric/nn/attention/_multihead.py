r"""Calls :class:`torch.nn.MultiheadAttention` safely on padded sets.

In evaluation, that module takes a native fast path whose CUDA softmax counts
the attention scores in 32 bits, and overruns its memory beyond that.
"""
from typing import Optional

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric import is_compiling
from torch_geometric._torch import has_hooks, is_exporting

MAX_SCORES = 2**31 - 1
MAX_SETS = 2**16 - 1  # The most blocks along one axis of a CUDA grid.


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

    if is_exporting() and _is_plain(attn, query):
        return _written_out(attn, query, key, bias)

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


def _is_plain(attn: torch.nn.MultiheadAttention, query: Tensor) -> bool:
    return (type(attn) is torch.nn.MultiheadAttention and attn.batch_first
            and attn.in_proj_weight is not None and not has_hooks(attn)
            and isinstance(query, Tensor) and query.dim() == 3)


def _written_out(attn: torch.nn.MultiheadAttention, query: Tensor, key: Tensor,
                 bias: Tensor) -> Tensor:
    r"""The module branches on sizes that :mod:`torch.export` cannot know."""
    q = F.linear(query, attn.in_proj_weight, attn.in_proj_bias).chunk(3, -1)[0]
    _, k, v = F.linear(key, attn.in_proj_weight,
                       attn.in_proj_bias).chunk(3, -1)
    if attn.bias_k is not None and attn.bias_v is not None:
        k = torch.cat([k, attn.bias_k.expand(k.size(0), 1, -1)], dim=1)
        v = torch.cat([v, attn.bias_v.expand(v.size(0), 1, -1)], dim=1)
        bias = F.pad(bias, (0, 1))
    if attn.add_zero_attn:
        k, v = F.pad(k, (0, 0, 0, 1)), F.pad(v, (0, 0, 0, 1))
        bias = F.pad(bias, (0, 1))

    q, k, v = (x.unflatten(2, (attn.num_heads, attn.head_dim)).transpose(1, 2)
               for x in (q, k, v))
    scores = (q * attn.head_dim**-0.5) @ k.transpose(2, 3)
    weights = (scores + bias[:, None, None]).softmax(dim=-1).to(v.dtype)
    out = F.dropout(weights, attn.dropout, attn.training) @ v
    out = torch.cat(out.unbind(1), dim=-1)
    return F.linear(out, attn.out_proj.weight, attn.out_proj.bias)
