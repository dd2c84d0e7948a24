r"""The operations on graphs: all that layers, aggregations and loaders call.

Each picks its path and its back end by itself. One that returns :obj:`None`
leaves the call to its caller's plain PyTorch operations.
"""

from .buckets import SizeBuckets
from .graph import Edges
from .lookup import gather, keep_edges, take
from .notes import BACKEND, Note, is_listening, listen, note
from .paths import (
    Workload,
    has_too_few,
    is_ordered,
    masks_faster_outside_graph,
    normalizes_faster_outside_graph,
    why_no_kernel,
    why_plain,
)
from .plan import IndexOutOfRange
from .scatter import scatter_by_kernel
from .select import installed_backends, require_chosen_backend
from .sparse import csr_tensor, indexed_product

__all__ = [
    'BACKEND',
    'Edges',
    'IndexOutOfRange',
    'Note',
    'SizeBuckets',
    'Workload',
    'csr_tensor',
    'gather',
    'has_too_few',
    'indexed_product',
    'installed_backends',
    'is_listening',
    'is_ordered',
    'keep_edges',
    'listen',
    'masks_faster_outside_graph',
    'normalizes_faster_outside_graph',
    'note',
    'require_chosen_backend',
    'scatter_by_kernel',
    'take',
    'why_no_kernel',
    'why_plain',
]
