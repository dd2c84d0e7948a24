r"""The products of a spline on a GPU, as batched products over all cells."""
import torch
from torch import Tensor

from torch_geometric._ops.sparse.runs import sum_runs


class Tiles:
    r"""Cuts the edges of each cell into tiles of one size, which are padded.

    All shapes follow from the numbers of edges and cells, so the host never
    waits. There are at most two tiles for each cell, and about two slots for
    each edge.

    Args:
        index: The matrices of each edge. The first one names its cell.
        size: The number of matrices.
    """
    def __init__(self, index: Tensor, size: int) -> None:
        self.size, count = size, len(index)
        self.width = -(-count // size)
        self.num_tiles = min(count // self.width + size, count)

        cells, order = index[:, 0].contiguous().sort(stable=True)
        edges = torch.arange(count, device=index.device)
        rank = (edges - torch.searchsorted(cells, cells)) % self.width
        slots = ((rank == 0).cumsum(0) - 1) * self.width + rank
        # Each is the inverse of the other. Padding holds a spare edge.
        self.slot = torch.empty_like(slots).scatter_(0, order, slots)
        self.edge = slots.new_full((self.num_tiles * self.width, ),
                                   count).scatter_(0, slots, order)
        firsts = self.edge[::self.width].clamp(max=count - 1)
        self.matrices = index.index_select(0, firsts).t().contiguous()

    def _padded(self, rows: Tensor) -> Tensor:
        rows = torch.cat([rows, rows.new_zeros(1, rows.size(1))])
        return rows.index_select(0, self.edge).view(self.num_tiles, self.width,
                                                    rows.size(1))

    def _by_edge(self, tiles: Tensor) -> Tensor:
        return tiles.flatten(0, 1).index_select(0, self.slot)

    def rows(self, x: Tensor, weight: Tensor, basis: Tensor) -> Tensor:
        x, shares = self._padded(x), self._padded(basis).split(1, dim=2)
        out = x.new_zeros(self.num_tiles, self.width, weight.size(2))
        for matrices, share in zip(self.matrices, shares, strict=True):
            out.baddbmm_(x * share, weight.index_select(0, matrices))
        return self._by_edge(out)

    def weights(self, x: Tensor, y: Tensor, basis: Tensor) -> Tensor:
        x, y = self._padded(x), self._padded(y)
        shares = self._padded(basis).split(1, dim=2)
        matrices, orders = self.matrices.sort(dim=1, stable=True)
        ends = torch.arange(self.size + 1, device=x.device)
        ptrs = torch.searchsorted(matrices, ends.repeat(len(matrices), 1))
        out = x.new_zeros(self.size, x.size(2) * y.size(2))
        for order, ptr, share in zip(orders, ptrs, shares, strict=True):
            out += sum_runs(((x * share).mT @ y).flatten(1), order, ptr)
        return out.view(self.size, x.size(2), y.size(2))

    def basis(self, x: Tensor, weight: Tensor, y: Tensor) -> Tensor:
        x, y = self._padded(x), self._padded(y)
        shares = [(x @ weight.index_select(0, matrices)).mul_(y).sum(dim=2)
                  for matrices in self.matrices]
        return self._by_edge(torch.stack(shares, dim=2))
