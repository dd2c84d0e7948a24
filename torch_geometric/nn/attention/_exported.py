r""":class:`torch.nn.MultiheadAttention` in plain operations. The module itself
branches on sizes that :mod:`torch.export` cannot know.
"""
import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric._torch import has_hooks, is_exporting
from torch_geometric.nn.attention._multihead import FORMS


def _attend(attn: torch.nn.MultiheadAttention, query: Tensor, key: Tensor,
            bias: Tensor) -> Tensor | None:
    if not (is_exporting() and type(attn) is torch.nn.MultiheadAttention
            and attn.batch_first and attn.in_proj_weight is not None
            and not has_hooks(attn) and isinstance(query, Tensor)
            and query.dim() == 3):
        return None

    joined = attn.in_proj_bias
    biases = (None, ) * 3 if joined is None else joined.chunk(3)
    q, k, v = map(F.linear, (query, key, key), attn.in_proj_weight.chunk(3),
                  biases)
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


FORMS.exported = _attend
