r"""Finds neighbors in blocks, with no matrix of all pairs.

A fast, rounded distance rules most pairs out. The exact one ranks the rest.
"""
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from torch_geometric._ops.geometry.batch import TREE_MAX_DIM, widest_float
from torch_geometric._ops.transfer import to_device

Pairs = tuple[Tensor, Tensor]  # Queries, and the candidates of each, rising.

TREE_FROM = 512
MERGED_PAIRS = 2**16  # On the CPU, small clouds share a block up to this size.
_AXES_AT_ONCE = 8


class _Search(NamedTuple):
    points: Tensor
    queries: Tensor
    wanted: int
    reach: float

    @property
    def pairs_per_block(self) -> int:
        return 2**21 if self.points.is_cpu else 2**26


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
    point_axes = search.points.t().contiguous().split(_AXES_AT_ONCE)
    query_axes = search.queries.t().contiguous().split(_AXES_AT_ONCE)

    found = [points.new_empty(2, 0, dtype=torch.long)]
    cuts = [points.new_zeros((), dtype=torch.bool)]
    for query, point in _candidates(search, clouds):
        distance = search.points.new_zeros(len(query))
        for x, y in zip(point_axes, query_axes, strict=True):
            for square in x[:, point].sub_(y[:, query]).square_():
                distance += square
        order = distance.argsort(stable=True)
        order = order[query[order].argsort(stable=True)]
        is_near = distance <= torch.finfo(wide).max
        if reach <= torch.finfo(wide).max:
            is_near = distance < reach
        if skips_itself:
            is_near &= query != point

        query, point, is_near = query[order], point[order], is_near[order]
        before = is_near.cumsum(0) - is_near.long()
        is_within = before - before[torch.searchsorted(query, query)] < limit
        cuts.append((is_near & ~is_within).any())
        found.append(torch.stack([query, point])[:, is_near & is_within])
    out = torch.cat(found, dim=1)
    if len(found) > 2:  # Blocks go by the size of the clouds.
        out = out[:, out[0].argsort(stable=True)]
    return out, is_bounded and bool(torch.stack(cuts).any())


def _candidates(search: _Search, clouds: np.ndarray) -> Iterator[Pairs]:
    sizes = clouds[:, 1::2] - clouds[:, ::2]
    budget = search.pairs_per_block
    if search.points.is_cpu:
        budget = MERGED_PAIRS
        if search.points.size(1) <= TREE_MAX_DIM:
            is_large = sizes.min(axis=1) >= TREE_FROM
            for cloud in clouds[is_large].tolist():
                yield from _by_tree(search, *cloud)
            clouds, sizes = clouds[~is_large], sizes[~is_large]

    # A block takes clouds of about one size, and pads them to its largest.
    order = np.argsort(-sizes[:, 0], kind='stable')
    clouds, sizes, dim = clouds[order], sizes[order], search.points.size(1)
    while len(clouds) > 0:
        some = sizes[:budget // (sizes[0, 0] * dim) + 1]
        queries = np.maximum.accumulate(some[:, 1])
        room = (some[0, 0] * queries + (some[0, 0] + queries) * dim)
        room *= np.arange(1, len(some) + 1)
        count = max(int((room <= budget).sum()), 1)
        yield from _by_products(search, clouds[:count])
        clouds, sizes = clouds[count:], sizes[count:]


def _padded(ranges: np.ndarray, device: torch.device) -> tuple[Tensor, Tensor]:
    r"""Returns a row of places for each range, and which are its padding. That
    repeats the last place.
    """
    begin, end = to_device(ranges.T.copy(), device).unsqueeze(2)
    width = int((ranges[:, 1] - ranges[:, 0]).max())
    places = begin + torch.arange(width, device=device)
    return places.minimum(end - 1), places >= end


def _by_products(search: _Search, clouds: np.ndarray) -> Iterator[Pairs]:
    points, is_no_point = _padded(clouds[:, :2], search.points.device)
    queries, is_no_query = _padded(clouds[:, 2:], search.points.device)
    x = search.points[points]
    center = x.mean(dim=1, keepdim=True)
    x -= center
    limits = torch.finfo(x.dtype)
    rounding = 8 * (x.size(2) + 4) * limits.eps
    x_norm = x.square().sum(dim=2).unsqueeze(1)
    x_low = (x_norm * (1 - rounding)).masked_fill(is_no_point.unsqueeze(1),
                                                  torch.inf)

    step = max(search.pairs_per_block // points.numel(), 1)
    for some, is_padding in zip(queries.split(step, dim=1),
                                is_no_query.split(step, dim=1), strict=True):
        y = search.queries[some] - center
        y_norm = y.square().sum(dim=2, keepdim=True)
        with torch.autocast(x.device.type, enabled=False):
            # The query's own norm is the same along a row, and is left out.
            low = torch.baddbmm(x_low, y, x.mT, alpha=-2)

        nearest, which = low.topk(min(search.wanted, x.size(1)), largest=False,
                                  sorted=False)
        nearest += 2 * rounding * x_norm.expand_as(low).gather(2, which)
        bound = nearest.amax(2, keepdim=True)
        bound = bound.minimum(min(search.reach, limits.max) - y_norm)
        bound += rounding * (2 * y_norm + bound.abs()) + limits.tiny
        bound.clamp_(max=limits.max).masked_fill_(is_padding.unsqueeze(2),
                                                  -torch.inf)
        cloud, query, point = (low <= bound).nonzero().t()
        yield some[cloud, query], points[cloud, point]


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
