r"""Calls the kernels for sums over neighbors and for products along edges."""
import math

import triton
from torch import Tensor

from torch_geometric._ops.operation import Groups
from torch_geometric._ops.triton.kernels import sums
from torch_geometric._ops.triton.launch import flat_tile, head_tile, launch
from torch_geometric._ops.triton.rows import PIECE, Rows, rows_of

# The power of the degree that divides at the sources, and at the targets.
_POWERS = {'none': (0, 0), 'mean': (0, 1), 'symmetric': (0.5, 0.5)}


def neighbor_sum(source: Groups, target: Groups, x: Tensor,
                 weight: Tensor | None) -> Tensor:
    return normalized_sum(source, target, x, weight, 'none', False, False)


def normalized_sum(source: Groups, target: Groups, x: Tensor,
                   weight: Tensor | None, norm: str, adds_loops: bool,
                   is_transposed: bool) -> Tensor:
    own, other = (source, target) if is_transposed else (target, source)
    rows = rows_of(own, other, adds_loops)
    degrees = None if norm == 'none' else rows_of(target, source,
                                                  adds_loops).ptr
    powers = _POWERS[norm] if is_transposed else _POWERS[norm][::-1]
    return weighted_sum(rows, rows.other, x, weight, rows.slots, degrees,
                        powers)


def sum_rows(groups: Groups, values: Tensor) -> Tensor:
    rows = rows_of(groups, groups)
    return weighted_sum(rows, rows.slots, values)


def edge_dot(source: Groups, target: Groups, x_j: Tensor,
             x_i: Tensor) -> Tensor:
    rows = rows_of(target, source)
    return edge_dots(rows, rows.other, x_j, x_i, rows.slots)


def weighted_sum(
    rows: Rows, members: Tensor | None, x: Tensor,
    weight: Tensor | None = None, slots: Tensor | None = None,
    degrees: Tensor | None = None, powers: tuple[float,
                                                 float] = (0, 0)) -> Tensor:
    r"""Sums :obj:`x[members] * weight[slots]`, where :obj:`None` stands for
    the places. An :obj:`x` of one head serves each head of the weights.
    """
    shape, heads = list(x.shape[1:]), 1 if weight is None else weight.size(1)
    if heads > 1:
        shape = [heads, x.size(-1)]
    width = math.prod(shape)
    out, spare = rows.new_results(x, *shape)
    count, tile = flat_tile(width)
    launch(sums.weighted_sum, (rows.num_pieces, count), rows.pieces, members,
           slots, x, weight, degrees, out, spare, rows.size,
           CHANNELS=width // heads, X_WIDTH=math.prod(x.shape[1:]),
           OWN_POWER=powers[0], OTHER_POWER=powers[1], **tile)
    return merge_hubs(rows, out, spare)


def merge_hubs(rows: Rows, out: Tensor, spare: Tensor,
               sign: int = 0) -> Tensor:
    count, tile = flat_tile(math.prod(out.shape[1:]))
    del tile['ROWS']
    launch(sums.merge_hubs, (rows.num_spare, count), rows.pieces, rows.ptr,
           out, spare, rows.size, SIGN=sign, PIECE=PIECE, **tile)
    return out


def edge_dots(rows: Rows, members: Tensor | None, x: Tensor, own: Tensor,
              slots: Tensor | None = None, weight: Tensor | None = None,
              best: Tensor | None = None) -> Tensor:
    r"""Returns :obj:`(x[members] * own[row]).sum(-1)` at :obj:`slots`."""
    out = x.new_empty(rows.count, own.size(1))
    count, tile = head_tile(own.size(1), own.size(2))
    launch(sums.edge_dots, (triton.cdiv(rows.count, tile['ROWS']), count),
           rows.own, members, slots, x, own, weight, best, out, rows.size,
           rows.count, X_WIDTH=math.prod(x.shape[1:]), **tile)
    return out
