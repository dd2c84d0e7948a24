"""Searches and samples in point clouds. Threads follow PyTorch's setting."""
import torch
from torch import Tensor

from pyg_stable.extensions.operators import ops


def _oriented(pairs: Tensor, flow: str) -> Tensor:
    if flow not in ['source_to_target', 'target_to_source']:
        raise ValueError("'flow' must be 'source_to_target' or "
                         f"'target_to_source' (got '{flow}')")
    return pairs.flip([0]) if flow == 'source_to_target' else pairs


def knn(x: Tensor, y: Tensor, k: int, batch_x: Tensor | None = None,
        batch_y: Tensor | None = None, cosine: bool = False,
        num_workers: int = 1, batch_size: int | None = None) -> Tensor:
    """Returns each point of `y` above each of its `k` nearest in `x`."""
    return ops.nearest_k(x, y, batch_x, batch_y, k, cosine, False)


def knn_graph(x: Tensor, k: int, batch: Tensor | None = None,
              loop: bool = False, flow: str = 'source_to_target',
              cosine: bool = False, num_workers: int = 1,
              batch_size: int | None = None) -> Tensor:
    return _oriented(ops.nearest_k(x, None, batch, None, k, cosine, not loop),
                     flow)


def radius(x: Tensor, y: Tensor, r: float, batch_x: Tensor | None = None,
           batch_y: Tensor | None = None, max_num_neighbors: int = 32,
           num_workers: int = 1, batch_size: int | None = None,
           ignore_same_index: bool = False) -> Tensor:
    """Returns each point of `y` above each point of `x` within `r`."""
    return ops.within(x, y, batch_x, batch_y, r, max_num_neighbors,
                      ignore_same_index)


def radius_graph(x: Tensor, r: float, batch: Tensor | None = None,
                 loop: bool = False, max_num_neighbors: int = 32,
                 flow: str = 'source_to_target', num_workers: int = 1,
                 batch_size: int | None = None) -> Tensor:
    return _oriented(
        ops.within(x, None, batch, None, r, max_num_neighbors, not loop), flow)


def nearest(x: Tensor, y: Tensor, batch_x: Tensor | None = None,
            batch_y: Tensor | None = None) -> Tensor:
    """Returns the nearest point of `y` for each of `x`."""
    return ops.nearest_one(x, y, batch_x, batch_y)


def fps(src: Tensor, batch: Tensor | None = None,
        ratio: float | Tensor | None = None, random_start: bool = True,
        batch_size: int | None = None,
        ptr: Tensor | list[int] | None = None) -> Tensor:
    """Farthest point sampling, with one `ratio` or one for each cloud."""
    ratios = [0.5]
    if isinstance(ratio, Tensor):
        ratios = torch.jit.annotate(list[float],
                                    ratio.double().reshape(-1).tolist())
    elif ratio is not None:
        ratios = [float(ratio)]
    if isinstance(ptr, Tensor):
        batch = ops.ptr_to_index(ptr, src.size(0))
    elif ptr is not None:
        batch = ops.ptr_to_index(torch.tensor(ptr, device=src.device),
                                 src.size(0))
    return ops.farthest(src, batch, ratios, random_start)


def grid_cluster(pos: Tensor, size: Tensor, start: Tensor | None = None,
                 end: Tensor | None = None) -> Tensor:
    return ops.grid(pos, size, start, end)
