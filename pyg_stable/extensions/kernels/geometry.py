"""Point clouds, clusters and splines, with the extensions' conventions."""
import torch
from torch import Tensor

from torch_geometric import _ops
from torch_geometric._ops import spline_basis, spline_weighting
from torch_geometric.index import index2ptr
from torch_geometric.nn import _neighbors
from torch_geometric.nn.pool._grid import grid_cluster

__all__ = ['spline_basis', 'spline_weighting']

_MOST_PAIRS = 2**24  # Of one search with no limit.


def nearest_k(x: Tensor, y: Tensor | None, batch_x: Tensor | None,
              batch_y: Tensor | None, k: int, cosine: bool,
              skips_itself: bool) -> Tensor:
    return _ops.find_neighbors(x, y, batch_x, batch_y, k, None, cosine,
                               skips_itself)


def nearest_one(x: Tensor, y: Tensor, batch_x: Tensor | None,
                batch_y: Tensor | None) -> Tensor:
    for batch in (batch_x, batch_y):
        if batch is not None and bool((batch.diff() < 0).any()):
            raise ValueError("'batch_x' and 'batch_y' must be sorted")
    return _neighbors.nearest_one(x, y, batch_x, batch_y)


def within(x: Tensor, y: Tensor | None, batch_x: Tensor | None,
           batch_y: Tensor | None, r: float, limit: int,
           skips_itself: bool) -> Tensor:
    """Past the limit it keeps the lowest indices, as the CUDA kernels do with
    which most weights were trained.
    """
    out, is_cut = _ops.search_neighbors(x, y, batch_x, batch_y, limit, r,
                                        False, skips_itself)
    if not is_cut or limit == 0:
        return out

    queries, clouds = (x, batch_x) if y is None else (y, batch_y)
    is_full = out[0].bincount(minlength=len(queries)) == limit
    largest = len(x) if batch_x is None else int(batch_x.bincount().max())
    parts = [out[:, ~is_full[out[0]]]]
    for some in is_full.nonzero().view(-1).split(max(_MOST_PAIRS // largest,
                                                     1)):
        owner, found = _ops.search_neighbors(
            x, queries[some], batch_x,
            None if clouds is None else clouds[some], largest, r)[0]
        if skips_itself:
            is_other = some[owner] != found
            owner, found = owner[is_other], found[is_other]
        found = (owner * len(x) + found).sort().values % len(x)
        kept = index2ptr(owner, len(some))[:-1, None] + torch.arange(
            limit, device=x.device)
        parts.append(
            torch.stack([some.repeat_interleave(limit), found[kept.view(-1)]]))
    out = torch.cat(parts, dim=1)
    return out[:, out[0].argsort(stable=True)]


def farthest(x: Tensor, batch: Tensor | None, ratios: list[float],
             random_start: bool) -> Tensor:
    x = x.flatten(1) if x.dim() > 2 else x
    if len(set(ratios)) == 1:
        return _ops.sample_farthest(x, batch, ratios[0], random_start, None)
    if batch is None or len(ratios) <= int(batch.max()):
        raise ValueError(f"'ratio' needs one value, or one for each cloud "
                         f"(got {len(ratios)})")
    parts = []
    for ratio in sorted(set(ratios)):
        is_alike = batch.new_tensor([other == ratio for other in ratios])
        some = is_alike[batch].nonzero().view(-1)
        parts.append(some[_ops.sample_farthest(x[some], batch[some], ratio,
                                               random_start, None)])
    out = torch.cat(parts)
    return out[batch[out].argsort(stable=True)]


def grid(pos: Tensor, size: Tensor, start: Tensor | None,
         end: Tensor | None) -> Tensor:
    return grid_cluster(
        pos.unsqueeze(1) if pos.dim() == 1 else pos.flatten(1), size, start,
        end)


def graclus(row: Tensor, col: Tensor, weight: Tensor | None,
            size: int) -> Tensor:
    _ops.check_range(row, size)
    if weight is None:  # A node takes its first free neighbor.
        order = torch.randperm(len(row), device='cpu').to(row.device)
        row, col = row[order], col[order]
    order = _ops.stable_order(row, size)
    return _ops.match_neighbors(index2ptr(row[order], size), col[order],
                                None if weight is None else weight[order])
