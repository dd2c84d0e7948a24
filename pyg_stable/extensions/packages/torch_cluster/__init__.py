"""`torch_cluster`, built into pyg-stable."""
import torch

from pyg_stable.extensions import layout, operators

from . import _graphs, _points
from ._graphs import graclus_cluster, neighbor_sampler, random_walk
from ._points import (
    fps,
    grid_cluster,
    knn,
    knn_graph,
    nearest,
    radius,
    radius_graph,
)

__version__ = '1.6.3'
is_built_in = True

__all__ = [
    'fps',
    'graclus_cluster',
    'grid_cluster',
    'knn',
    'knn_graph',
    'nearest',
    'neighbor_sampler',
    'radius',
    'radius_graph',
    'random_walk',
]

cuda_version = -1
layout.alias(__name__, _graphs, 'graclus rw sampler')
layout.alias(__name__, _points, 'fps grid knn nearest radius')
layout.add_testing(__name__, [torch.half, torch.float, torch.double])
operators.define(
    __name__,
    'cluster_ops',
    'cuda_version() -> int',
    'knn(Tensor x, Tensor y, Tensor? ptr_x, Tensor? ptr_y, int k, '
    'bool cosine, int workers) -> Tensor',
    'radius(Tensor x, Tensor y, Tensor? ptr_x, Tensor? ptr_y, float r, '
    'int limit, int workers, bool skips_itself=False) -> Tensor',
    'nearest(Tensor x, Tensor y, Tensor ptr_x, Tensor ptr_y) -> Tensor',
    'fps(Tensor x, Tensor ptr, Tensor ratio, bool random_start) -> Tensor',
    'grid(Tensor pos, Tensor size, Tensor? start, Tensor? end) -> Tensor',
    'graclus(Tensor ptr, Tensor col, Tensor? weight) -> Tensor',
    'neighbor_sampler(Tensor start, Tensor ptr, int count, float factor) '
    '-> Tensor',
    'random_walk(Tensor ptr, Tensor col, Tensor start, int length, float p, '
    'float q) -> (Tensor, Tensor)',
)
