"""`torch_scatter`, built into pyg-stable."""
import torch

from pyg_stable.extensions import layout

from . import _composite, _scatter, _segment
from ._composite import (
    scatter_log_softmax,
    scatter_logsumexp,
    scatter_softmax,
    scatter_std,
)
from ._scatter import (
    scatter,
    scatter_add,
    scatter_max,
    scatter_mean,
    scatter_min,
    scatter_mul,
    scatter_sum,
)
from ._segment import (
    gather_coo,
    gather_csr,
    segment_add_coo,
    segment_add_csr,
    segment_coo,
    segment_csr,
    segment_max_coo,
    segment_max_csr,
    segment_mean_coo,
    segment_mean_csr,
    segment_min_coo,
    segment_min_csr,
    segment_sum_coo,
    segment_sum_csr,
)

__version__ = '2.1.2'
is_built_in = True

__all__ = [
    'gather_coo',
    'gather_csr',
    'scatter',
    'scatter_add',
    'scatter_log_softmax',
    'scatter_logsumexp',
    'scatter_max',
    'scatter_mean',
    'scatter_min',
    'scatter_mul',
    'scatter_softmax',
    'scatter_std',
    'scatter_sum',
    'segment_add_coo',
    'segment_add_csr',
    'segment_coo',
    'segment_csr',
    'segment_max_coo',
    'segment_max_csr',
    'segment_mean_coo',
    'segment_mean_csr',
    'segment_min_coo',
    'segment_min_csr',
    'segment_sum_coo',
    'segment_sum_csr',
]

cuda_version = -1
layout.alias(__name__, _scatter, 'scatter')
layout.alias(__name__, _segment, 'segment_coo segment_csr')
layout.alias(__name__, _composite,
             'composite composite.logsumexp composite.softmax composite.std')
layout.add_testing(__name__, [torch.float, torch.double])
