r"""The operations on graphs: all that layers, aggregations and loaders call.

Each picks its path and its backend by itself. One that returns :obj:`None`
leaves the call to its caller's plain PyTorch operations.
"""
import importlib
from typing import Any

from .dispatch import heuristics
from .dispatch.backends import (
    has_kernel,
    installed_backends,
    is_opted_in,
    require_chosen_backend,
    why_missing,
)
from .dispatch.heuristics import (
    is_large_on_cpu,
    is_ordered,
    masks_faster_outside_graph,
    normalizes_faster_outside_graph,
)
from .dispatch.trace import BACKEND, Note, is_listening, listen, note
from .message.attention import Attention
from .message.graph import Edges, snapshot
from .message.gspmm import Messages
from .message.layer import (
    dropout_factors,
    reduce_each_way,
    sum_by_attention,
    sum_by_type,
    sum_with_loops,
)
from .message.linear import linear_without_zeros
from .message.matrix import csr_tensor, indexed_product
from .message.shifted import shifted_sum
from .sampling.dropout import dropout_by_kernel
from .segment.gather import keep_edges
from .segment.padding import SizeBuckets
from .segment.scatter import scatter_by_kernel
from .segment.slices import Column, Columns, Join, as_column
from .segment.statistics import group_moments, normalize_rows
from .sparse.cache import cached_csr, empty_cache
from .sparse.csr import IndexOutOfRange, check_range
from .transfer import host_as_default

# What stands in for a compiled extension, and the module that holds it.
_ON_DEMAND = {
    'CSCGraph': 'sampling.csc_graph',
    'Sample': 'sampling.neighbor',
    'find_neighbors': 'geometry.knn',
    'first_extreme': 'segment.by_index',
    'match_neighbors': 'geometry.graclus',
    'ordered_times': 'sampling.csc_graph',
    'running_mass': 'sampling.csc_graph',
    'random_walk': 'sampling.random_walk',
    'sample_farthest': 'geometry.fps',
    'sample_neighbors': 'sampling.neighbor',
    'search_neighbors': 'geometry.knn',
    'softmax_by_index': 'segment.by_index',
    'spline_basis': 'geometry.spline',
    'spline_product': 'geometry.spline',
    'spline_weighting': 'geometry.spline',
    'stable_order': 'segment.by_index',
    'sum_by_index': 'segment.by_index',
}

__all__ = [
    'Attention',
    'BACKEND',
    'Column',
    'Columns',
    'Edges',
    'IndexOutOfRange',
    'Join',
    'Messages',
    'Note',
    'SizeBuckets',
    'as_column',
    'cached_csr',
    'check_range',
    'csr_tensor',
    'dropout_by_kernel',
    'dropout_factors',
    'empty_cache',
    'group_moments',
    'has_kernel',
    'heuristics',
    'host_as_default',
    'indexed_product',
    'installed_backends',
    'is_large_on_cpu',
    'is_listening',
    'is_opted_in',
    'is_ordered',
    'keep_edges',
    'linear_without_zeros',
    'listen',
    'masks_faster_outside_graph',
    'normalize_rows',
    'normalizes_faster_outside_graph',
    'note',
    'reduce_each_way',
    'require_chosen_backend',
    'scatter_by_kernel',
    'shifted_sum',
    'snapshot',
    'sum_by_attention',
    'sum_by_type',
    'sum_with_loops',
    'why_missing',
    *_ON_DEMAND,
]


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    module = importlib.import_module(f'{__name__}.{_ON_DEMAND[name]}')
    globals()[name] = getattr(module, name)
    return globals()[name]
