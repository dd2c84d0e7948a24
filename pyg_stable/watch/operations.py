"""What CUDA and MPS do with each operation that is not simply ordered.

Nothing here was run on a GPU. `docs/devices.md` says how it was read.
"""
import functools
import re
from collections.abc import Callable
from importlib.resources import files
from typing import Any, NamedTuple

import torch

RELEASES = ('2.5', '2.13', '2.16')
ORDERS, RAISES, IGNORES = 'ordered', 'raises', 'unordered'
_LETTERS = {'o': ORDERS, 'r': RAISES, 'u': IGNORES, '-': ''}


class Row(NamedTuple):
    names: str
    device: str
    # A letter for what the flag does in each release. Without the flag, the
    # operation is unordered, except where there is a dash.
    letters: str
    condition: str = ''
    holds: Callable[[tuple, dict[str, Any]], bool] = lambda args, kwargs: True

    def with_flag(self, release: str) -> str:
        return _LETTERS[self.letters[RELEASES.index(release)]]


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


_FLOATS = 'floating point', _is_float
_PUTS = 'accumulating, as in the backward of `x[index]`', _accumulates

TABLE = [
    Row('index_put _index_put_impl', 'CPU', 'ooo', *_PUTS),
    Row('scatter_add index_add', 'CUDA', 'ooo', *_FLOATS),
    Row('scatter_reduce', 'CUDA', 'ooo', 'sum or mean',
        _reduces('sum', 'mean')),
    Row('scatter_reduce', 'CUDA', 'rrr', 'prod', _reduces('prod')),
    Row('index_reduce', 'CUDA', 'rrr'),
    Row('embedding_dense_backward', 'CUDA', '-oo'),
    Row('_embedding_bag_backward', 'CUDA', 'rrr', "`mode='max'`",
        lambda args, kwargs: args[8] == 2),
    Row('mm addmm _sparse_addmm _sparse_mm_reduce_impl', 'CUDA', 'uuo',
        'summing with a CSR matrix', _is_sparse_sum),
    Row('_scaled_dot_product_flash_attention_for_cpu_backward', 'CUDA', 'ooo',
        'the backward of `scaled_dot_product_attention`'),
    Row('cumsum', 'CUDA', 'roo', *_FLOATS),
    Row('kthvalue', 'CUDA', 'r--'),
    Row('median nanmedian', 'CUDA', 'rr-', 'along a dimension',
        lambda args, kwargs: len(args) > 1),
    Row('bincount', 'CUDA', 'rrr', 'with weights',
        lambda args, kwargs: len(args) > 1 and args[1] is not None),
    Row('histc', 'CUDA', 'rrr', *_FLOATS),
    Row('_ctc_loss_backward', 'CUDA', 'rro'),
    Row('nll_loss2d_forward', 'CUDA', 'rrr', 'sum or mean',
        lambda args, kwargs: args[3] != 0),
    Row(
        'convolution_backward upsample_bilinear2d_backward '
        'replication_pad1d_backward replication_pad2d_backward '
        'replication_pad3d_backward', 'CUDA', 'ooo'),
    Row(
        'max_pool3d_with_indices_backward reflection_pad2d_backward '
        'upsample_trilinear3d_backward', 'CUDA', 'roo'),
    Row('upsample_bicubic2d_backward', 'CUDA', 'rro'),
    Row(
        'put max_unpool2d max_unpool3d avg_pool3d_backward '
        '_adaptive_avg_pool2d_backward _adaptive_avg_pool3d_backward '
        'adaptive_max_pool2d_backward fractional_max_pool2d_backward '
        'fractional_max_pool3d_backward reflection_pad1d_backward '
        'reflection_pad3d_backward grid_sampler_2d_backward '
        'grid_sampler_3d_backward upsample_linear1d_backward '
        '_upsample_bilinear2d_aa_backward _upsample_bicubic2d_aa_backward',
        'CUDA', 'rrr'),
    Row('scatter_mul scatter_min scatter_max spline_weighting', 'CUDA', 'uuu',
        'of the extensions'),
    Row('scatter_add', 'MPS', 'uro', *_FLOATS),
    Row('scatter_reduce', 'MPS', '-ro', 'sum, mean or prod',
        _reduces('sum', 'mean', 'prod')),
    Row('index_reduce', 'MPS', '-ro', *_FLOATS),
    Row('index_add', 'MPS', 'urr', *_FLOATS),
    Row('index_put _index_put_impl', 'MPS', 'urr', *_PUTS),
    Row('embedding_dense_backward', 'MPS', 'uur'),
    Row('_embedding_bag_backward _embedding_bag_per_sample_weights_backward',
        'MPS', '-ur'),
    Row(
        'max_pool3d_with_indices_backward avg_pool3d_backward '
        'grid_sampler_2d_backward grid_sampler_3d_backward '
        'upsample_bicubic2d_backward upsample_trilinear3d_backward', 'MPS',
        '--o'),
    Row('kthvalue', 'MPS', '-rr'),
]


def nearest_release(version: str = torch.__version__) -> str:
    minor = int(version.split('.')[1])
    return min(RELEASES, key=lambda known: abs(int(known[2:]) - minor))


@functools.cache
def rows_for(name: str, release: str) -> list[Row]:
    return [
        row for row in TABLE
        if name in row.names.split() and row.with_flag(release)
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
