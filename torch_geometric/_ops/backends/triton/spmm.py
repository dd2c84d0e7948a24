r"""Calls the kernels for sums over neighbors."""
import math

from torch import Tensor

from torch_geometric._ops.backends.triton.csr import PIECE, TiledCSR, tiled
from torch_geometric._ops.backends.triton.kernels import sums
from torch_geometric._ops.backends.triton.launch import flat_tile, launch
from torch_geometric._ops.sparse.index import ScatterIndex

# The power of the degree that divides at the sources, and at the targets.
_POWERS = {'none': (0, 0), 'mean': (0, 1), 'symmetric': (0.5, 0.5)}


def neighbor_sum(source: ScatterIndex, target: ScatterIndex, x: Tensor,
                 weight: Tensor | None) -> Tensor:
    return normalized_sum(source, target, x, weight, 'none', False, False)


def normalized_sum(source: ScatterIndex, target: ScatterIndex, x: Tensor,
                   weight: Tensor | None, norm: str, adds_loops: bool,
                   is_transposed: bool) -> Tensor:
    own, other = (source, target) if is_transposed else (target, source)
    rows = tiled(own, other, adds_loops)
    degrees = None if norm == 'none' else tiled(target, source, adds_loops).ptr
    powers = _POWERS[norm] if is_transposed else _POWERS[norm][::-1]
    return weighted_sum(rows, rows.other, x, weight, rows.slots, degrees,
                        powers)


def weighted_sum(
    rows: TiledCSR, members: Tensor | None, x: Tensor,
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


def merge_hubs(rows: TiledCSR, out: Tensor, spare: Tensor,
               sign: int = 0) -> Tensor:
    count, tile = flat_tile(math.prod(out.shape[1:]))
    del tile['ROWS']
    launch(sums.merge_hubs, (rows.num_spare, count), rows.pieces, rows.ptr,
           out, spare, rows.size, SIGN=sign, PIECE=PIECE, **tile)
    return out
