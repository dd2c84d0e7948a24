r"""Identifies an index on a device by its content, which it reads once."""
import functools
import itertools
from collections.abc import Sequence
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


def fingerprint(
        index: Tensor,
        call: LayerCall | None,
        graphs: Sequence[Tensor] = (),
) -> Fingerprint:
    r"""Within one call of a layer, an index is read again only if PyTorch has
    counted an edit. The next call also sees one through :obj:`Tensor.data`,
    a CUDA graph or another library.

    If it has to be read, the same synchronisation reads these :obj:`graphs`.
    """
    if index.numel() == 0:
        return Fingerprint((), ())
    if call is None or not can_remember(index, call):
        return _read([index.unsqueeze(0)])[0]

    if not is_known(index, call):
        blocks = {
            (rows.untyped_storage(), view_of(rows)): rows
            for rows in (with_other_end(index), *graphs)
            if rows.device == index.device and rows.numel() > 0
            and can_remember(rows, call)
            and not all(is_known(row, call) for row in rows)
        }.values()  # yapf: disable
        for row, found in zip(itertools.chain(*blocks), _read(list(blocks)),
                              strict=True):
            known = call.fingerprints.setdefault(row.untyped_storage(), {})
            known[view_of(row)] = found
    return call.fingerprints[index.untyped_storage()][view_of(index)]


def can_remember(index: Tensor, call: LayerCall) -> bool:
    return call.counts_edits and not index.is_inference()


def is_known(index: Tensor, call: LayerCall) -> bool:
    return view_of(index) in call.fingerprints.get(index.untyped_storage(), ())


def is_row_of(index: Tensor, graph: Tensor) -> bool:
    return (index.untyped_storage() is graph.untyped_storage()
            and not graph.is_inference()
            and view_of(index) in map(view_of, graph))


def view_of(index: Tensor) -> tuple:
    return (index.storage_offset(), index.stride(), index.shape, index.dtype,
            count_edits(index))


def with_other_end(index: Tensor) -> Tensor:
    r"""Returns the :obj:`edge_index` of which it is a row, or just it."""
    count, start, (step, ) = len(index), index.storage_offset(), index.stride()
    if index.untyped_storage().nbytes() == 2 * index.nbytes:
        if step == 1 and start in (0, count):
            return index.as_strided((2, count), (count, 1), 0)
        if step == 2 and start in (0, 1):
            return index.as_strided((2, count), (1, 2), 0)
    return index.unsqueeze(0)


def _read(blocks: list[Tensor]) -> list[Fingerprint]:
    tables = [_summarize(rows) for rows in blocks]
    parts = [table.view(-1) for table in tables]
    values = iter((torch.cat(parts) if len(parts) > 1 else parts[0]).tolist())
    lines = [
        tuple(itertools.islice(values, table.size(1))) for table in tables
        for _ in range(len(table))
    ]
    return [Fingerprint(line[:2], line[2:]) for line in lines]


def _summarize(rows: Tensor) -> Tensor:
    ends = [end.long().unsqueeze(1) for end in rows.aminmax(dim=1)]
    digests = [_digest(piece) for piece in rows.split(_WIDTH**2, dim=1)]
    return torch.cat([*ends, *digests], dim=1)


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
