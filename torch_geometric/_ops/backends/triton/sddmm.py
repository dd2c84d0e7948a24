r"""Calls the kernel for products along edges."""
import math

import triton
from torch import Tensor

from torch_geometric._ops.backends.triton.csr import TiledCSR, tiled
from torch_geometric._ops.backends.triton.kernels import sums
from torch_geometric._ops.backends.triton.launch import head_tile, launch
from torch_geometric._ops.sparse.index import ScatterIndex


def edge_dot(source: ScatterIndex, target: ScatterIndex, x_j: Tensor,
             x_i: Tensor) -> Tensor:
    rows = tiled(target, source)
    return edge_dots(rows, rows.other, x_j, x_i, rows.slots)


def edge_dots(rows: TiledCSR, members: Tensor | None, x: Tensor, own: Tensor,
              slots: Tensor | None = None, weight: Tensor | None = None,
              best: Tensor | None = None) -> Tensor:
    r"""Returns :obj:`(x[members] * own[row]).sum(-1)` at :obj:`slots`."""
    out = x.new_empty(rows.count, own.size(1))
    count, tile = head_tile(own.size(1), own.size(2))
    launch(sums.edge_dots, (triton.cdiv(rows.count, tile['ROWS']), count),
           rows.own, members, slots, x, own, weight, best, out, rows.size,
           rows.count, X_WIDTH=math.prod(x.shape[1:]), **tile)
    return out
