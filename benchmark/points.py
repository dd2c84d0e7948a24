"""Point clouds and walks. Each task returns the step that is timed."""
import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from benchmark.cases import CLOUDS, Case
from benchmark.sampling import EDGES, NODES, skewed_edges

K, WALK_LENGTH = 16, 20


def _library(system: str) -> Any:
    return importlib.import_module('torch_cluster' if system ==
                                   'cluster' else 'torch_geometric.nn')


def _clouds(case: Case) -> tuple[Tensor, Tensor, int]:
    count, size, dim = CLOUDS[case.graph]
    batch = torch.arange(count).repeat_interleave(size)
    return torch.rand(count * size, dim), batch, size


def _in_scipy(x: Tensor, size: int, case: Case, **options: float) -> None:
    """It only finds the neighbours, and builds no edge list."""
    from scipy.spatial import cKDTree

    for cloud in x.split(size):
        cKDTree(cloud.numpy()).query(cloud.numpy(), workers=case.threads,
                                     **options)


def knn_graph(case: Case, system: str) -> Callable:
    x, batch, size = _clouds(case)
    if system == 'scipy':
        return partial(_in_scipy, x, size, case, k=K + 1)
    return partial(_library(system).knn_graph, x, K, batch)


def radius_graph(case: Case, system: str) -> Callable:
    x, batch, size = _clouds(case)
    radius = (K / size * 3 / 4 / torch.pi)**(1 / 3)  # It holds about K points.
    if system == 'scipy':
        return partial(_in_scipy, x, size, case, k=33,
                       distance_upper_bound=radius)
    return partial(_library(system).radius_graph, x, radius, batch)


def far_queries(case: Case, system: str) -> Callable:
    x, _, _ = _clouds(case)
    return partial(_library(system).knn, x, x[:1000] + 1e6, K)


def fps(case: Case, system: str) -> Callable:
    x, batch, _ = _clouds(case)
    return partial(_library(system).fps, x, batch, 0.25)


def walks(case: Case, system: str) -> Callable:
    from torch_geometric.utils import to_undirected

    edges, starts = skewed_edges(NODES, NODES, EDGES // 2), torch.arange(NODES)
    if case.graph == 'star':
        edges, starts = torch.stack([starts, 0 * starts])[:, 1:], starts[:1000]
    row, col = to_undirected(edges)
    ptr = torch.searchsorted(row, torch.arange(NODES + 1))
    p, q = (4.0, 0.5) if 'biased' in case.model else (1.0, 1.0)
    p, q = (0.25, 4.0) if case.graph == 'star' else (p, q)
    if system == 'cluster':
        _library(system)
        walk = torch.ops.torch_cluster.random_walk
    else:
        walk = importlib.import_module('torch_geometric._ops').random_walk
    return partial(walk, ptr, col, starts, WALK_LENGTH, p, q)
