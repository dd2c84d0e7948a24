r"""Reductions of padded sequences that give each one its result alone.

Each takes `[sets, width, channels]` and the mask of the real elements, which
come first in their set.
"""
from typing import Any, Optional

import torch
from torch import Tensor
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from torch_geometric import corrections
from torch_geometric._float32 import as_autocast_input
from torch_geometric._ops import gather
from torch_geometric._runtime import is_eager
from torch_geometric.nn.aggr.base import Aggregation


class SequenceAggregation(Aggregation):
    r"""An aggregation that runs over its padding, unless it is built with
    :class:`~torch_geometric.corrections.set_corrected_results`.
    """
    _corrected: Optional[bool] = None  # Older pickles lack it.

    def __init__(self) -> None:
        super().__init__()
        self._corrected = corrections._opted_in()

    def __prepare_scriptable__(self) -> 'SequenceAggregation':
        if self._corrected:
            raise NotImplementedError(
                f"TorchScript does not support '{type(self).__name__}' with "
                f"corrected results. Use 'torch.compile' instead")
        return self

    def _ignores_padding(self, index: Optional[Tensor],
                         dim_size: Optional[int],
                         max_num_elements: Optional[int]) -> bool:
        if (index is not None and max_num_elements is None
                and index.numel() == 0):
            return True  # There is not even padding to run over.
        fault = (f"'{type(self).__name__}' pads each set to the largest, so "
                 f"a set's result depends on the others in the call")
        if (corrections._is_due(self._corrected, fault) and index is not None
                and max_num_elements is None and _is_uneven(index, dim_size)):
            corrections._warn(self._corrected, fault)
        return bool(self._corrected)

    def _reduce_unpadded(self, *args: Any) -> Tensor:
        out, mask = self._reduce_sets(*args)
        return out.masked_fill(~mask[:, :1], 0.0)


def _is_uneven(index: Tensor, size: Optional[int]) -> bool:
    if not is_eager(index) or index.numel() == 0 or int(index.min()) < 0:
        return False
    count = index.bincount(minlength=int(size or 0))
    return bool((count != count[0]).any())


def last_output(rnn: torch.nn.RNNBase, x: Tensor,
                mask: Optional[Tensor]) -> Tensor:
    x = as_autocast_input(x)
    if mask is None:
        return rnn(x)[0][:, -1]

    count = mask.sum(dim=1).clamp(min=1)
    if rnn.bidirectional:  # The way back must not start in the padding.
        packed = pack_padded_sequence(x, count.cpu(), True, False)
        out = pad_packed_sequence(rnn(packed)[0], batch_first=True)[0]
    else:
        out = rnn(x)[0]
    start = torch.arange(out.size(0), device=out.device) * out.size(1)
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
