"""What CUDA and MPS do with each operation that is not simply ordered.

Nothing here was run on a GPU. Each row says where it was read.
"""
import functools
import re
from collections.abc import Callable
from importlib.resources import files
from typing import Any, NamedTuple

import torch

DOCS = "the documentation of 'torch.use_deterministic_algorithms'"
SOURCE = "PyTorch's source"
BOTH = ('2.5', '2.13')

ORDERS, RAISES, IGNORES = 'ordered', 'raises', 'unordered'


class Row(NamedTuple):
    names: str
    device: str
    with_flag: str  # Without the flag, each one is unordered.
    versions: tuple[str, ...]  # The releases in which this was read.
    source: str
    condition: str = ''
    holds: Callable[[tuple, dict[str, Any]], bool] = lambda args, kwargs: True


def _is_float(args: tuple, kwargs: dict[str, Any]) -> bool:
    return args[0].is_floating_point()


def _accumulates(args: tuple, kwargs: dict[str, Any]) -> bool:
    return _is_float(args, kwargs) and len(args) > 3 and args[3]


def _reduces(*names: str) -> Callable:
    return lambda args, kwargs: _is_float(args, kwargs) and args[4] in names


def _is_sparse_sum(args: tuple, kwargs: dict[str, Any]) -> bool:
    if any(isinstance(x, str) and x in ('amax', 'amin') for x in args):
        return False  # Only the CPU is given these.
    return any(getattr(x, 'layout', None) == torch.sparse_csr for x in args)


TABLE = [
    Row('scatter_add index_add', 'CUDA', ORDERS, BOTH, DOCS, 'floating point',
        _is_float),
    Row('scatter_add', 'MPS', RAISES, ('2.13', ), SOURCE, 'floating point',
        _is_float),
    Row('index_put _index_put_impl', 'CPU', ORDERS, BOTH, DOCS,
        'accumulating, as in the backward of x[index]', _accumulates),
    Row('scatter_reduce', 'CUDA', ORDERS, BOTH, DOCS, 'sum or mean',
        _reduces('sum', 'mean')),
    Row('scatter_reduce', 'CUDA', RAISES, BOTH, DOCS, 'prod',
        _reduces('prod')),
    Row('convolution_backward', 'CUDA', ORDERS, BOTH, DOCS),
    Row('replication_pad2d_backward', 'CUDA', ORDERS, BOTH, DOCS),
    Row(
        'replication_pad1d_backward replication_pad3d_backward '
        'max_pool3d_with_indices_backward', 'CUDA', ORDERS, ('2.13', ), DOCS),
    Row(
        'replication_pad1d_backward replication_pad3d_backward '
        'max_pool3d_with_indices_backward kthvalue', 'CUDA', RAISES, ('2.5', ),
        DOCS),
    Row('cumsum', 'CUDA', RAISES, BOTH, DOCS, 'floating point', _is_float),
    Row('bincount', 'CUDA', RAISES, BOTH, DOCS, 'with weights',
        lambda args, kwargs: len(args) > 1 and args[1] is not None),
    Row('median', 'CUDA', RAISES, BOTH, DOCS, 'along a dimension',
        lambda args, kwargs: len(args) > 1),
    Row('_embedding_bag_backward', 'CUDA', RAISES, BOTH, DOCS, "mode='max'",
        lambda args, kwargs: args[8] == 2),
    Row(
        'put histc nll_loss2d_forward _ctc_loss_backward max_unpool2d '
        'max_unpool3d avg_pool3d_backward _adaptive_avg_pool2d_backward '
        '_adaptive_avg_pool3d_backward adaptive_max_pool2d_backward '
        'fractional_max_pool2d_backward fractional_max_pool3d_backward '
        'reflection_pad1d_backward reflection_pad2d_backward '
        'reflection_pad3d_backward grid_sampler_2d_backward '
        'grid_sampler_3d_backward upsample_linear1d_backward '
        'upsample_bilinear2d_backward upsample_bicubic2d_backward '
        'upsample_trilinear3d_backward', 'CUDA', RAISES, BOTH, DOCS),
    Row('mm addmm _sparse_addmm _sparse_mm_reduce_impl', 'CUDA', IGNORES,
        ('2.13', ), SOURCE, 'summing with a CSR matrix', _is_sparse_sum),
    Row('scatter_mul scatter_min scatter_max spline_weighting', 'CUDA',
        IGNORES, BOTH, "the extensions' source"),
]


@functools.cache
def rows_for(name: str) -> list[Row]:
    """The rows that were read in the release nearest to the installed one."""
    minor = int(torch.__version__.split('.')[1])
    nearest = '2.5' if minor < 9 else '2.13'
    rows = [row for row in TABLE if name in row.names.split()]
    return [
        row for row in rows if nearest in row.versions or not any(
            nearest in other.versions and other.device == row.device
            for other in rows)
    ]


@functools.cache
def lacks_mps(operation: str, layout: torch.layout) -> bool:
    """Whether the installed PyTorch has a CUDA kernel for it, and no MPS one.

    What CUDA lacks too is a choice that only the CPU makes.
    """
    delegate, keys = _kernels().get(operation, ('', set()))
    keys = keys | _kernels().get(delegate, ('', set()))[1]
    prefix = {torch.strided: '', torch.sparse_coo: 'Sparse'}.get(
        layout, 'SparseCsr')  # yapf: disable
    return (f'{prefix}CUDA' in keys and f'{prefix}MPS' not in keys
            and not any(key.startswith('Composite') for key in keys))


@functools.cache
def _kernels() -> dict[str, tuple[str, set[str]]]:
    path = files('torchgen') / 'packaged/ATen/native/native_functions.yaml'
    kernels = {}
    for entry in path.read_text().split('\n- func: ')[1:]:
        delegate = re.search(r'structured_delegate: (\S+)', entry)
        lists = re.findall(r'^    ([A-Z][\w, ]+):', entry, re.MULTILINE)
        kernels[entry.partition('(')[0]] = (delegate[1] if delegate else '',
                                            set(', '.join(lists).split(', ')))
    return kernels
