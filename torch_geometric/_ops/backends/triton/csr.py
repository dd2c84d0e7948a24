r"""The edges by one of their ends, cut into pieces of equal work.

Nothing here reads a value on the host, so nothing waits for the device.
"""
import torch
from torch import Tensor

from torch_geometric._ops.sparse.index import ScatterIndex

PIECE = 256  # The most entries that one program takes.


class TiledCSR:
    r"""Sorts slots by :obj:`own`, and leaves out those where that is
    :obj:`size`. A slot's position in this order is called its place.

    :attr:`pieces` has the row, the start and the end of each piece. The first
    :obj:`size` are whole rows. A hub's is empty there, and its pieces follow
    among the spare ones, whose results are merged in order.
    """
    def __init__(self, own: Tensor, size: int, other: Tensor,
                 num_others: int) -> None:
        self.size, self.num_others, self.count = size, num_others, own.numel()
        fits = max(self.count, size, num_others) < 2**31 - 2 * PIECE
        dtype = torch.int32 if fits else torch.int64
        self.own, order = own.to(dtype).sort(stable=True)
        self.other = other.index_select(0, order).to(dtype)
        self.slots = order.to(dtype)

        rows = torch.arange(size + 1, dtype=dtype, device=own.device)
        self.ptr = torch.searchsorted(self.own, rows).to(dtype)
        self.num_spare = 2 * self.count // PIECE if self.count > PIECE else 0
        self.pieces = self._cut(rows[:-1]).to(dtype)

    def _cut(self, rows: Tensor) -> Tensor:
        start, end = self.ptr[:-1].long(), self.ptr[1:].long()
        is_hub = end - start > PIECE
        whole = torch.stack([rows.long(), start, start.where(is_hub, end)], 1)
        if self.num_spare == 0:
            return whole

        counts = (end - start + PIECE - 1) // PIECE * is_hub
        ends = counts.cumsum(0)
        spare = torch.arange(self.num_spare, device=rows.device)
        row = torch.searchsorted(ends, spare, right=True)
        is_used, row = row < self.size, row.clamp(max=self.size - 1)
        first = (start[row] + (spare - (ends - counts)[row]) * PIECE) * is_used
        last = (first + PIECE).minimum(end[row]) * is_used
        return torch.cat([whole, torch.stack([row, first, last], 1)])

    @property
    def num_pieces(self) -> int:
        return self.size + self.num_spare

    def new_results(self, like: Tensor, *shape: int) -> tuple[Tensor, Tensor]:
        r"""Returns room for each row, and for each spare piece."""
        return (like.new_empty(self.size, *shape),
                like.new_empty(max(self.num_spare, 1), *shape))

    def by_place(self, values: Tensor) -> Tensor:
        return values.index_select(0, self.slots)

    def by_slot(self, values: Tensor) -> Tensor:
        return torch.empty_like(values).index_copy_(0, self.slots.long(),
                                                    values)

    def of_own(self, values: Tensor) -> Tensor:
        r"""Gives each place its row's values, and one left out any row's."""
        return values.index_select(0, self.own.clamp(max=self.size - 1))


def tiled(own: ScatterIndex, other: ScatterIndex,
          adds_loops: bool = False) -> TiledCSR:
    csr, others = own.csr, other.csr  # These check the indices.

    def build() -> TiledCSR:
        ends = [csr.index.long(), others.index.long()]
        if adds_loops:
            loops = torch.arange(min(csr.size, others.size),
                                 device=csr.index.device)
            ends[0] = ends[0].masked_fill(ends[0] == ends[1], csr.size)
            ends = [torch.cat([end, loops]) for end in ends]
        return TiledCSR(ends[0], csr.size, ends[1], others.size)

    return csr.derived(('rows', others.serial, adds_loops), build)


def transposed(source: ScatterIndex, target: ScatterIndex,
               adds_loops: bool) -> TiledCSR:
    r"""The edges by source, whose slots are their places by target."""
    def build() -> TiledCSR:
        rows = tiled(target, source, adds_loops)
        own = rows.other.masked_fill(rows.own == rows.size, rows.num_others)
        return TiledCSR(own, rows.num_others, rows.own, rows.size)

    key = ('transposed rows', target.csr.serial, adds_loops)
    return source.csr.derived(key, build)
