r"""Finds the nearest neighbors in point clouds.

Each result follows from squared distances that are summed in float64, axis by
axis, and a tie goes to the lower index. So all backends and devices agree.
"""
import functools
import math
import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_geometric._ops.dispatch.backends import run_kernel
from torch_geometric._ops.geometry.batch import (
    TREE_MAX_DIM,
    on_unit_sphere,
    sorted_clouds,
)
from torch_geometric._ops.operation import Operation
from torch_geometric._ops.transfer import to_device, to_host


def search_neighbors(points: Tensor, queries: Tensor | None,
                     batch: Tensor | None, query_batch: Tensor | None,
                     limit: int, radius: float | None, cosine: bool = False,
                     skips_itself: bool = False,
                     batch_size: int | None = None) -> tuple[Tensor, bool]:
    r"""As :func:`find_neighbors`, for an eager call. It also says whether the
    limit has cut the neighbors within the radius.
    """
    if limit < 0:
        raise ValueError(f"The number of neighbors must not be negative (got "
                         f"{limit})")
    if queries is not None and queries.device != points.device:
        raise ValueError(f"Both sets of points need the same device (got "
                         f"'{points.device}' and '{queries.device}')")
    device = points.device
    # A tree on the host looks at few pairs, unless the points have many axes.
    if points.dim() != 2 or points.size(1) <= TREE_MAX_DIM:
        points, queries, batch, query_batch = to_host(points, queries, batch,
                                                      query_batch)
    else:
        batch, query_batch = to_host(batch, query_batch)
    is_same = queries is None or (queries is points and query_batch is batch)

    given = asked = sorted_clouds(points, batch, batch_size)
    if queries is not None and not is_same:
        asked = sorted_clouds(queries, query_batch, batch_size)
    x, y = given.points, asked.points
    if len(x) == 0 or len(y) == 0:
        return torch.empty(2, 0, dtype=torch.long, device=device), False
    if queries is not None and (batch is None) != (query_batch is None):
        if max(given.names[-1], asked.names[-1]) > 0:
            raise ValueError("Only one set of points has a batch vector, and "
                             "it names clouds other than 0. Pass both "
                             "'batch_x' and 'batch_y'")
    if x.size(1) != y.size(1):
        raise ValueError(f"Both sets of points need the same number of "
                         f"coordinates (got {x.size(1)} and {y.size(1)})")
    if cosine:
        x = on_unit_sphere(x)
        y = x if is_same else on_unit_sphere(y)
    elif x.dtype != y.dtype:
        x, y = x.double(), y.double()

    _, i, j = np.intersect1d(given.names, asked.names, assume_unique=True,
                             return_indices=True)
    ranges = np.column_stack(
        [given.ptr[i], given.ptr[i + 1], asked.ptr[j], asked.ptr[j + 1]])
    out, is_cut = run_kernel('find_neighbors', x, points=x, queries=y,
                             clouds=ranges.astype(np.int64),
                             limit=min(limit, len(x)),
                             reach=_squared(radius, points.dtype),
                             skips_itself=skips_itself)
    if given.order is not None:
        out[1] = given.order[out[1]]
    if asked.order is not None:
        out[0] = asked.order[out[0]]
        out = out[:, out[0].argsort(stable=True)].contiguous()
    return to_device(out, device), is_cut


def _squared(radius: float | None, dtype: torch.dtype) -> float:
    if radius is None:
        return math.inf
    if not radius >= 0:
        raise ValueError(f"The radius must not be negative (got {radius})")
    # A point at 0.1 is not within 0.1, whichever way float32 has rounded it.
    if dtype.is_floating_point and dtype != torch.float64 and radius < 1e38:
        radius = float(np.float32(radius))
    return min(radius * radius, np.finfo(np.float64).max)


@functools.cache
def _warn_of_cut() -> None:
    warnings.warn(
        "A point has more neighbors within the radius than "
        "'max_num_neighbors' allows, so only the nearest are kept. Raise "
        "'max_num_neighbors' to keep them all", stacklevel=2)


class FindNeighbors(Operation):
    schema = ('find_neighbors(Tensor points, Tensor? queries, Tensor? batch, '
              'Tensor? query_batch, int limit, float? radius, bool cosine, '
              'bool skips_itself, SymInt? batch_size) -> Tensor')

    def run(self, **args: Any) -> Tensor:
        out, is_cut = search_neighbors(**args)
        if is_cut:
            _warn_of_cut()
        return out

    def shape(self, points: Tensor, **_: object) -> Tensor:
        size = torch.library.get_ctx().new_dynamic_size()
        return points.new_empty(2, size, dtype=torch.long)


_FIND = FindNeighbors().registered


def find_neighbors(
    points: Tensor,
    queries: Tensor | None,
    batch: Tensor | None,
    query_batch: Tensor | None,
    limit: int,
    radius: float | None = None,
    cosine: bool = False,
    skips_itself: bool = False,
    batch_size: int | None = None,
) -> Tensor:
    r"""Returns a row of queries, in order, above a row of their neighbors,
    nearest first.

    Args:
        points: The points among which to search.
        queries: The points to search for, or :obj:`None` for :obj:`points`.
        batch: The cloud of each point.
        query_batch: The cloud of each query.
        limit: The most neighbors that a query gets.
        radius: A neighbor is closer than this.
        cosine: Whether angles take the place of distances.
        skips_itself: Whether a point is no neighbor of itself.
        batch_size: The number of clouds, if it is known.
    """
    return _FIND(points, queries, batch, query_batch, limit, radius, cosine,
                 skips_itself, batch_size)
