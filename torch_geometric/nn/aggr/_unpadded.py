r"""Reductions of padded sequences that give each one its result alone.

Each takes `[sets, width, channels]` and the mask of the real elements, which
come first in their set.
"""
from collections.abc import Callable
from typing import TYPE_CHECKING, Optional

import torch
from torch import Tensor
from torch.nn.utils.rnn import (
    PackedSequence,
    pack_padded_sequence,
    pad_packed_sequence,
)

from torch_geometric import corrections
from torch_geometric._lookup import gather
from torch_geometric._precision.autocast import as_autocast_input
from torch_geometric.nn.aggr.base import Aggregation


class SequenceAggregation(corrections._KeyedModule, Aggregation):
    r"""An aggregation that ran over its padding in PyG 2.8.1."""
    if TYPE_CHECKING:
        _reduce_sets: Callable[..., tuple[Tensor, Tensor]]

    def _old_formula(self) -> str:
        return (f"'{type(self).__name__}' pads each set to the largest, which "
                f"makes a set's result depend on the others")

    def _ignores_padding(self, index: Optional[Tensor],
                         max_num_elements: Optional[int]) -> bool:
        if index is not None and max_num_elements is None:
            if index.numel() == 0:
                return True  # There is not even padding to run over.
        return self._result_mode != 'stock'

    def _reduce_unpadded(self, x: Tensor, index: Optional[Tensor],
                         ptr: Optional[Tensor], dim_size: Optional[int],
                         dim: int, max_num_elements: Optional[int]) -> Tensor:
        out, mask = self._reduce_sets(x, index, ptr, dim_size, dim,
                                      max_num_elements)
        return out.masked_fill(~mask[:, :1], 0.0)


def packed(x: Tensor, mask: Tensor) -> PackedSequence:
    r"""For a bidirectional RNN, whose way back must not start in padding."""
    count = mask.sum(dim=1).clamp(min=1).cpu()
    return pack_padded_sequence(as_autocast_input(x), count, True, False)


def last_of_packed(out: PackedSequence, mask: Tensor) -> Tensor:
    return last_of_padded(pad_packed_sequence(out, batch_first=True)[0], mask)


def last_of_padded(out: Tensor, mask: Optional[Tensor]) -> Tensor:
    if mask is None:
        return out[:, -1]
    start = torch.arange(out.size(0), device=out.device) * out.size(1)
    count = mask.sum(dim=1).clamp(min=1)
    return gather(out.flatten(0, 1), 0, start + count - 1)


def tree_output(cell: torch.nn.GRUCell, x: Tensor,
                mask: Optional[Tensor]) -> Tensor:
    r"""Joins neighbours pair by pair. One without a partner moves up."""
    while x.size(1) > 1:
        paired = x.size(1) // 2 * 2
        pairs = x[:, :paired].unflatten(1, (-1, 2))
        out = cell(pairs.flatten(0, 2), pairs.flip(2).flatten(0, 2))
        out = out.view(pairs.shape).mean(dim=2)
        if mask is not None:
            out = torch.where(mask[:, 1::2, None], out, pairs[:, :, 0])
            mask = mask[:, ::2]
        x = torch.cat([out, x[:, paired:]], dim=1)
    return x[:, 0]


def masked_reduce(x: Tensor, mask: Tensor, reduce: str) -> Tensor:
    r"""Reduces the real elements. The spread of a single one is zero."""
    hidden = ~mask.unsqueeze(-1)
    if reduce == 'min':
        return x.masked_fill(hidden, float('inf')).min(dim=1)[0]
    if reduce == 'max':
        return x.masked_fill(hidden, float('-inf')).max(dim=1)[0]

    total = x.masked_fill(hidden, 0.0).sum(dim=1)
    if reduce == 'sum':
        return total
    count = mask.sum(dim=1, keepdim=True)
    if reduce == 'mean':
        return total / count

    gaps = (x - (total / count).unsqueeze(1)).masked_fill(hidden, 0.0)
    scale = (count - 1).clamp(min=1).to(gaps.dtype).sqrt()
    std = torch.linalg.vector_norm(gaps, dim=1) / scale
    return std if reduce == 'std' else std.square()
