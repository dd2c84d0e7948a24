r"""Identifies an index on a device by its content, which it reads once."""
import functools
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric._ops.sparse.layer_call import LayerCall
from torch_geometric._torch import count_edits

_WIDTH = 2**11


class Fingerprint(NamedTuple):
    ends: tuple[int, ...]  # The smallest and the largest entry, if any.
    digest: tuple[int, ...]


def fingerprint(index: Tensor, call: LayerCall | None) -> Fingerprint:
    r"""Within one call of a layer, an index is read again only if PyTorch has
    counted an edit. The next call also sees one through :obj:`Tensor.data`,
    a CUDA graph or another library.
    """
    if index.numel() == 0:
        return Fingerprint((), ())
    if call is None or not call.counts_edits or index.is_inference():
        return _read(index.unsqueeze(0))[0]

    known = call.fingerprints.setdefault(index.untyped_storage(), {})
    if _view(index) not in known:
        rows = _with_other_end(index)
        known.update(zip(map(_view, rows), _read(rows), strict=True))
    return known[_view(index)]


def _view(index: Tensor) -> tuple:
    return (index.storage_offset(), index.stride(), index.shape, index.dtype,
            count_edits(index))


def _with_other_end(index: Tensor) -> Tensor:
    r"""Returns the :obj:`edge_index` of which it is a row, or just it."""
    count, start, (step, ) = len(index), index.storage_offset(), index.stride()
    if index.untyped_storage().nbytes() == 2 * index.nbytes:
        if step == 1 and start in (0, count):
            return index.as_strided((2, count), (count, 1), 0)
        if step == 2 and start in (0, 1):
            return index.as_strided((2, count), (1, 2), 0)
    return index.unsqueeze(0)


def _read(rows: Tensor) -> list[Fingerprint]:
    ends = [end.long().unsqueeze(1) for end in rows.aminmax(dim=1)]
    digests = [_digest(piece) for piece in rows.split(_WIDTH**2, dim=1)]
    return [
        Fingerprint(tuple(values[:2]), tuple(values[2:]))
        for values in torch.cat([*ends, *digests], dim=1).tolist()
    ]


def _digest(rows: Tensor) -> Tensor:
    r"""A multilinear hash: two sums with random weights, modulo 2**64. A
    weight is the product of one for the line and one for the column.
    """
    sums = rows.unsqueeze(1)
    for weights in _weights(rows.device):
        width = min(sums.size(2), _WIDTH)
        if sums.size(2) % width != 0:
            sums = F.pad(sums, (0, -sums.size(2) % width))
        sums = (sums.unflatten(2, (-1, width)) * weights[..., :width]).sum(3)
    return sums.squeeze(2)


@functools.cache
def _weights(device: torch.device) -> Tensor:
    bits = np.random.default_rng(0).integers(-2**63, 2**63, (2, 2, 1, _WIDTH))
    return torch.from_numpy(bits | 1).to(device)
