r"""Finds neighbors in blocks, with no matrix of all pairs.

A fast, rounded distance rules most pairs out. The exact one ranks the rest.
"""
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from torch_geometric._ops.geometry.batch import widest_float

Pairs = tuple[Tensor, Tensor]  # Queries, and their candidates in rising order.

TREE_FROM, TREE_MAX_DIM = 512, 12
MERGED_PAIRS = 2**16  # Small clouds share a block, of which most is masked.


class _Search(NamedTuple):
    points: Tensor
    queries: Tensor
    wanted: int
    reach: float

    @property
    def pairs_per_block(self) -> int:
        return 2**21 if self.points.is_cpu else 2**25


def find_neighbors(points: Tensor, queries: Tensor, clouds: np.ndarray,
                   limit: int, reach: float,
                   skips_itself: bool) -> tuple[Tensor, bool]:
    r"""Each row of :obj:`clouds` holds a range of points and one of queries.
    Returns the pairs, and whether :obj:`limit` cut any within :obj:`reach`.
    """
    wide, is_bounded = widest_float(points), math.isfinite(reach)
    # One more than the limit shows whether it cuts.
    search = _Search(points.to(wide), queries.to(wide),
                     max(limit + skips_itself + is_bounded, 1), reach)
    point_axes = search.points.t().contiguous()
    query_axes = search.queries.t().contiguous()

    found, is_cut = [points.new_empty(2, 0, dtype=torch.long)], False
    for query, point in _candidates(search, clouds):
        distance = search.points.new_zeros(len(query))
        for x, y in zip(point_axes, query_axes, strict=True):
            distance += (x[point] - y[query]).square_()
        order = distance.argsort(stable=True)
        order = order[query[order].argsort(stable=True)]
        is_near = distance <= torch.finfo(wide).max
        if reach <= torch.finfo(wide).max:
            is_near = distance < reach
        if skips_itself:
            is_near &= query != point
        order = order[is_near[order]]

        query, point = query[order], point[order]
        rank = torch.arange(len(query), device=query.device)
        is_kept = rank - torch.searchsorted(query, query) < limit
        is_cut = is_cut or (is_bounded and not bool(is_kept.all()))
        found.append(torch.stack([query[is_kept], point[is_kept]]))
    return torch.cat(found, dim=1), is_cut


def _candidates(search: _Search, clouds: np.ndarray) -> Iterator[Pairs]:
    budget = MERGED_PAIRS if search.points.is_cpu else search.pairs_per_block
    ranges, first = clouds.tolist(), 0
    while first < len(ranges):
        begin, end, query_begin, query_end = ranges[first]
        last = first + 1
        if (search.points.is_cpu and search.points.size(1) <= TREE_MAX_DIM
                and min(end - begin, query_end - query_begin) >= TREE_FROM):
            yield from _by_tree(search, *ranges[first])
        else:
            while last < len(ranges) and ((ranges[last][1] - begin) *
                                          (ranges[last][3] - query_begin)
                                          <= budget):
                last += 1
            yield from _by_products(search, clouds[first:last])
        first = last


def _by_products(search: _Search, clouds: np.ndarray) -> Iterator[Pairs]:
    begin, end = int(clouds[0, 0]), int(clouds[-1, 1])
    query_begin, query_end = int(clouds[0, 2]), int(clouds[-1, 3])
    center = search.points[begin:end].mean(dim=0)
    x = search.points[begin:end] - center
    limits = torch.finfo(x.dtype)
    rounding = 8 * (x.size(1) + 4) * limits.eps
    x_norm = x.square().sum(dim=1)

    step = max(search.pairs_per_block // len(x), 1)
    for start in range(query_begin, query_end, step):
        stop = min(start + step, query_end)
        y = search.queries[start:stop] - center
        y_norm = y.square().sum(dim=1, keepdim=True)
        with torch.autocast(x.device.type, enabled=False):
            # The query's own norm is the same along a row, and is left out.
            low = torch.addmm(x_norm * (1 - rounding), y, x.t(), alpha=-2)
        if len(clouds) > 1:
            mine = _cloud_of(clouds[:, 2:], start, stop, -1, x.device)
            theirs = _cloud_of(clouds[:, :2], begin, end, -2, x.device)
            low.masked_fill_(mine.unsqueeze(1) != theirs, torch.inf)

        nearest, which = low.topk(min(search.wanted, len(x)), largest=False,
                                  sorted=False)
        bound = (nearest + 2 * rounding * x_norm[which]).amax(1, keepdim=True)
        bound = bound.minimum(min(search.reach, limits.max) - y_norm)
        bound += rounding * (2 * y_norm + bound.abs()) + limits.tiny
        query, point = (low <= bound.clamp(max=limits.max)).nonzero().t()
        yield query + start, point + begin


def _cloud_of(ranges: np.ndarray, begin: int, end: int, none: int,
              device: torch.device) -> Tensor:
    places = np.arange(begin, end)
    cloud = np.searchsorted(ranges[:, 0], places, side='right') - 1
    return torch.tensor(np.where(places < ranges[cloud, 1], cloud, none),
                        device=device)


def _by_tree(search: _Search, begin: int, end: int, query_begin: int,
             query_end: int) -> Iterator[Pairs]:
    from scipy.spatial import KDTree

    tree = KDTree(search.points[begin:end].numpy())
    radius = math.sqrt(search.reach) * (1 + 1e-9) + 1e-150
    step = max(search.pairs_per_block // (search.wanted + 1), 1)
    jobs = [(start, min(start + step, query_end), search.wanted + 1)
            for start in reversed(range(query_begin, query_end, step))]
    while jobs:
        start, stop, count = jobs.pop()
        if count > tree.n // 4:  # So many ties that the tree rules none out.
            cloud = np.array([[begin, end, start, stop]])
            yield from _by_products(search, cloud)
            continue
        if (stop - start) * count > search.pairs_per_block > count:
            middle = (start + stop) // 2
            jobs += [(middle, stop, count), (start, middle, count)]
            continue
        distance, point = tree.query(search.queries[start:stop].numpy(), count,
                                     distance_upper_bound=radius)
        bound = distance[:, search.wanted - 1, None] * (1 + 1e-9)
        is_near = (distance <= bound) & (point < tree.n)
        if is_near[:, -1].any():  # A tie may go on past what was asked for.
            jobs.append((start, stop, 2 * count))
            continue
        point = np.sort(np.where(is_near, point, tree.n), axis=1)
        query, slot = np.nonzero(point < tree.n)
        yield (torch.from_numpy(query + start),
               torch.from_numpy(point[query, slot] + begin))
