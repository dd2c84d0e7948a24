r"""Pads groups of about one size into dense blocks, and takes them apart."""
import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops.segment.rows import as_matrix
from torch_geometric._ops.sparse.cache import CSR_CACHE
from torch_geometric._ops.sparse.csr import CSR, Injection
from torch_geometric._ops.transfer import to_device
from torch_geometric._torch import is_eager, standalone

_IDENTITY = {'sum': 0.0, 'prod': 1.0, 'amax': -math.inf, 'amin': math.inf}

# The padding that costs about as much as one more call of a function.
_SPARE_ON_CPU = 2**15
_SPARE_ON_GPU = 2**19


class SizeBuckets:
    r"""Pads the sets in :obj:`x` only to the largest of about their size. This
    reads the index on the host, once, so it is for eager calls.

    Args:
        x: A row for each element.
        index: The set of each element.
        size: The number of sets, if it is known.
        max_elements: Where a set is cut off.
    """
    def __init__(self, x: Tensor, index: Tensor, size: int | None,
                 max_elements: int | None) -> None:
        index = index.cpu()
        size = int(index.max()) + 1 if size is None else int(size)
        csr = CSR_CACHE.get(index, size)
        count = csr.count
        if max_elements is not None:
            count = count.clamp(max=max(int(max_elements), 1))

        spare = (_SPARE_ON_CPU if x.is_cpu else _SPARE_ON_GPU) // x.size(1)
        runs = [(((count >= low) & (count <= high)).nonzero().view(-1), high)
                for low, high in _size_ranges(count, spare)]
        self._x = x
        self._shapes, pad, unsort = csr.pad(runs)
        self._sizes = [sets * width for sets, width in self._shapes]
        self._is_full = [
            int(slots.max()) < len(x)
            for slots in pad.source.split(self._sizes)
        ]
        self._pad, self._unsort = (Injection(*(to_device(rows, x.device)
                                               for rows in move))
                                   for move in (pad, unsort))

    def __len__(self) -> int:
        return len(self._shapes)

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor | None]]:
        r"""Yields :obj:`[sets, width, channels]` padded with zeros, and the
        mask of the real elements, which is :obj:`None` if nothing is padded.
        """
        masks = (self._pad.source < self._x.size(0)).split(self._sizes)
        slots = _move_any(self._x, self._pad).split(self._sizes)
        for rows, mask, shape, is_full in zip(slots, masks, self._shapes,
                                              self._is_full, strict=True):
            yield rows.view(*shape, -1), None if is_full else mask.view(shape)

    def by_set(self, outs: list[Tensor]) -> tuple[Tensor, Tensor]:
        r"""Joins the buckets' rows for their sets, with zeros for the empty
        ones. A mask tells which sets have elements.
        """
        out = torch.cat(outs)
        return _move_any(out, self._unsort), self._unsort.source < out.size(0)

    def by_element(self, outs: list[Tensor]) -> Tensor:
        r"""Joins padded results into a row for each element."""
        slots = torch.cat([out.flatten(0, 1) for out in outs])
        return _move_any(slots, Injection(self._pad.target, self._pad.source))


def reduce_buckets(rows: Tensor, csr: CSR, reduce: str) -> Tensor:
    r"""Reduces each group with dense operations, which every device orders.

    Padding less than doubles the rows. An empty group gives one for
    :obj:`"prod"`, and zero otherwise.
    """
    empty = 1.0 if reduce == 'prod' else 0.0
    if rows.size(0) == 0:
        nowhere = Injection(csr.ptr[1:], csr.order)
        return _MoveRows.apply(rows, nowhere, empty)

    if csr.is_for_one_call:  # Its buckets would take many synchronisations.
        csr = CSR_CACHE.get(csr.index, csr.size)
    shapes, pad, unsort = csr.buckets
    slots = _MoveRows.apply(rows, pad, _IDENTITY[reduce])
    buckets = slots.split([count * width for count, width in shapes])
    outs = [
        getattr(bucket.view(*shape, rows.size(1)), reduce)(dim=1)
        for bucket, shape in zip(buckets, shapes, strict=True)
    ]
    return _MoveRows.apply(torch.cat(outs), unsort, empty)


def keep_rows(rows: Tensor, mask: Tensor) -> Tensor:
    r"""Returns :obj:`rows[mask]`. Its backward only moves rows back."""
    kept = mask.nonzero().view(-1)
    places = (mask.cumsum(0) - 1).masked_fill_(~mask, len(kept))
    return _move_any(rows, Injection(kept, places))


def _size_ranges(count: Tensor, spare: int) -> Iterator[tuple[int, int]]:
    r"""Yields the smallest and largest size of each bucket."""
    sizes, repeats = count[count > 0].unique(return_counts=True)
    low = high = real = padding = 0
    for size, sets in zip(sizes.tolist()[::-1],
                          repeats.tolist()[::-1], strict=True):
        real, padding = real + sets * size, padding + sets * (high - size)
        if high == 0 or padding > max(spare, real // 8):
            if high > 0:
                yield low, high
            high, real, padding = size, sets * size, 0
        low = size
    yield low, high


class _MoveRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, move: Injection,
                fill: float) -> Tensor:
        ctx.back = Injection(move.target, move.source)
        return _move(rows, move, fill)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        move = _MoveRows.apply if is_eager(grad) else _move
        return move(grad, ctx.back, 0.0), None, None


def _move(rows: Tensor, move: Injection, fill: float) -> Tensor:
    filler = rows.new_full((1, rows.size(1)), fill)
    return torch.cat([rows, filler]).index_select(0, move.source)


def _move_any(rows: Tensor, move: Injection) -> Tensor:
    out = _MoveRows.apply(as_matrix(rows, 0), move, 0.0)
    return standalone(out.view(len(out), *rows.shape[1:]))
