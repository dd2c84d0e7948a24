r"""The operations on graphs: all that layers, aggregations and loaders call.

Each picks its path and its back end by itself. One that returns :obj:`None`
leaves the call to its caller's plain PyTorch operations.
"""
import importlib
from typing import Any

from .attention import Attention
from .buckets import SizeBuckets
from .graph import Edges, snapshot
from .lookup import gather, keep_edges, take
from .messages import Messages
from .notes import BACKEND, Note, is_listening, listen, note
from .paths import (
    Workload,
    has_too_few,
    is_lookup,
    is_ordered,
    is_too_small_to_sort,
    masks_faster_outside_graph,
    normalizes_faster_outside_graph,
    pays_for_pairs,
    pays_for_whole_layer,
    pays_to_reduce_together,
    why_no_kernel,
    why_plain,
)
from .plan import IndexOutOfRange, check_range
from .scatter import scatter_by_kernel
from .select import (
    has_layer_kernels,
    installed_backends,
    require_chosen_backend,
    runs_natively,
    runs_on_triton,
    why_missing,
)
from .sparse import csr_tensor, indexed_product
from .whole import (
    dropout_factors,
    reduce_each_way,
    sum_by_attention,
    sum_by_type,
    sum_with_loops,
)

# What stands in for a compiled extension, and the module that holds it.
_ON_DEMAND = {
    'Relation': 'relation',
    'Sample': 'sampling',
    'find_neighbors': 'points',
    'match_neighbors': 'matching',
    'ordered_times': 'relation',
    'random_walk': 'walks',
    'sample_farthest': 'points',
    'sample_neighbors': 'sampling',
    'spline_product': 'splines',
}

__all__ = [
    'Attention',
    'BACKEND',
    'Edges',
    'IndexOutOfRange',
    'Messages',
    'Note',
    'SizeBuckets',
    'Workload',
    'check_range',
    'csr_tensor',
    'dropout_factors',
    'gather',
    'has_layer_kernels',
    'has_too_few',
    'indexed_product',
    'installed_backends',
    'is_listening',
    'is_lookup',
    'is_ordered',
    'is_too_small_to_sort',
    'keep_edges',
    'listen',
    'masks_faster_outside_graph',
    'normalizes_faster_outside_graph',
    'note',
    'pays_for_pairs',
    'pays_for_whole_layer',
    'pays_to_reduce_together',
    'reduce_each_way',
    'require_chosen_backend',
    'runs_natively',
    'runs_on_triton',
    'scatter_by_kernel',
    'snapshot',
    'sum_by_attention',
    'sum_by_type',
    'sum_with_loops',
    'take',
    'why_missing',
    'why_no_kernel',
    'why_plain',
    *_ON_DEMAND,
]


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    module = importlib.import_module(f'{__name__}.{_ON_DEMAND[name]}')
    return getattr(module, name)
