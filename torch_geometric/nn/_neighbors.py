r"""Searches for neighbors with :obj:`pyg-lib` if it is there, or without it.

TorchScript compiles only the branch that the two flags select.
"""
import torch
from torch import Tensor

import torch_geometric.backend
import torch_geometric.typing
from torch_geometric._ops import find_neighbors
from torch_geometric.index import index2ptr


def _ptr(batch: Tensor | None, size: int | None) -> Tensor | None:
    return None if batch is None else index2ptr(batch, size)


def suit_extension(batch_x: Tensor | None, batch_y: Tensor | None) -> bool:
    r"""An extension reads each batch vector as if it were sorted."""
    for batch in [batch_x, batch_y]:
        if batch is not None and bool((batch[1:] < batch[:-1]).any()):
            return False
    return True


def nearest_k(x: Tensor, y: Tensor | None, k: int, batch_x: Tensor | None,
              batch_y: Tensor | None, cosine: bool = False,
              num_workers: int = 1, batch_size: int | None = None,
              skips_itself: bool = False) -> Tensor:
    r"""Returns each point of :obj:`y`, or else of :obj:`x`, above each of its
    nearest in :obj:`x`.
    """
    if (torch_geometric.typing.WITH_COMPILED_KNN
            and torch_geometric.backend.use_extensions is not False):
        if suit_extension(batch_x, batch_y):
            out = torch.ops.pyg.knn(x, x if y is None else y,
                                    _ptr(batch_x, batch_size),
                                    _ptr(batch_y, batch_size),
                                    k + int(skips_itself), cosine, num_workers)
            return out[:, out[0] != out[1]] if skips_itself else out
    return find_neighbors(x, y, batch_x, batch_y, k, None, cosine,
                          skips_itself, batch_size)


def within(x: Tensor, y: Tensor | None, r: float, batch_x: Tensor | None,
           batch_y: Tensor | None, most: int | None, num_workers: int,
           batch_size: int | None, skips_itself: bool = False) -> Tensor:
    limit = x.size(0) if most is None else most
    if (torch_geometric.typing.WITH_COMPILED_RADIUS
            and torch_geometric.backend.use_extensions is not False):
        if suit_extension(batch_x, batch_y):
            return torch.ops.pyg.radius(x, x if y is None else y,
                                        _ptr(batch_x, batch_size),
                                        _ptr(batch_y, batch_size), r, limit,
                                        num_workers, skips_itself)
    return find_neighbors(x, y, batch_x, batch_y, limit, r, False,
                          skips_itself, batch_size)


def nearest_one(x: Tensor, y: Tensor, batch_x: Tensor | None,
                batch_y: Tensor | None) -> Tensor:
    out = find_neighbors(y, x, batch_y, batch_x, 1)[1]
    if out.size(0) != x.size(0):
        raise ValueError(
            "Some points of 'x' have no point of 'y' in their "
            "cloud. Each number in 'batch_x' must be in 'batch_y'")
    return out
