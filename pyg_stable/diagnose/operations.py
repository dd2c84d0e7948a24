"""What CUDA and MPS do with each operation that is not simply ordered.

Nothing here was run on a GPU. `docs/reproducibility.md` has its sources.
"""
import functools
import re
from collections.abc import Callable
from importlib.resources import files
from typing import Any, NamedTuple

import torch

RELEASES = ('2.5', '2.13', '2.16')
ORDERS, RAISES, IGNORES = 'deterministic', 'raises', 'nondeterministic'
_LETTERS = {'o': ORDERS, 'r': RAISES, 'u': IGNORES}
SOURCE = "PyTorch's libraries"


class Row(NamedTuple):
    names: str
    device: str
    with_flag: str  # Without the flag, each one is nondeterministic.
    versions: tuple[str, ...]  # The releases in which this was read.
    source: str
    condition: str = ''
    holds: Callable[[tuple, dict[str, Any]], bool] = lambda args, kwargs: True


def _rows(names: str, device: str, letters: str, *condition: Any) -> list[Row]:
    """Takes a letter for each release. At a dash, the order is fixed."""
    read = dict(zip(RELEASES, letters, strict=True))
    return [
        Row(names, device, outcome,
            tuple(release for release in read
                  if read[release] == letter), SOURCE, *condition)
        for letter, outcome in _LETTERS.items() if letter in letters
    ]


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
    *_rows('index_put _index_put_impl', 'CPU', 'ooo', *_PUTS),
    *_rows('scatter_add index_add', 'CUDA', 'ooo', *_FLOATS),
    *_rows('scatter_reduce', 'CUDA', 'ooo', 'sum or mean',
           _reduces('sum', 'mean')),
    *_rows('scatter_reduce', 'CUDA', 'rrr', 'prod', _reduces('prod')),
    *_rows('index_reduce', 'CUDA', 'rrr'),
    *_rows('embedding_dense_backward', 'CUDA', '-oo'),
    *_rows('_embedding_bag_backward', 'CUDA', 'rrr', "`mode='max'`",
           lambda args, kwargs: args[8] == 2),
    *_rows('mm addmm _sparse_addmm _sparse_mm_reduce_impl', 'CUDA', 'uuo',
           'summing with a CSR matrix', _is_sparse_sum),
    *_rows('_scaled_dot_product_flash_attention_for_cpu_backward', 'CUDA',
           'ooo', 'the backward of `scaled_dot_product_attention`'),
    *_rows('cumsum', 'CUDA', 'roo', *_FLOATS),
    *_rows('kthvalue', 'CUDA', 'r--'),
    *_rows('median nanmedian', 'CUDA', 'rr-', 'along a dimension',
           lambda args, kwargs: len(args) > 1),
    *_rows('bincount', 'CUDA', 'rrr', 'with weights',
           lambda args, kwargs: len(args) > 1 and args[1] is not None),
    *_rows('histc', 'CUDA', 'rrr', *_FLOATS),
    *_rows('_ctc_loss_backward', 'CUDA', 'rro'),
    *_rows('nll_loss2d_forward', 'CUDA', 'rrr', 'sum or mean',
           lambda args, kwargs: args[3] != 0),
    *_rows(
        'convolution_backward upsample_bilinear2d_backward '
        'replication_pad1d_backward replication_pad2d_backward '
        'replication_pad3d_backward', 'CUDA', 'ooo'),
    *_rows(
        'max_pool3d_with_indices_backward reflection_pad2d_backward '
        'upsample_trilinear3d_backward', 'CUDA', 'roo'),
    *_rows('upsample_bicubic2d_backward', 'CUDA', 'rro'),
    *_rows(
        'put max_unpool2d max_unpool3d avg_pool3d_backward '
        '_adaptive_avg_pool2d_backward _adaptive_avg_pool3d_backward '
        'adaptive_max_pool2d_backward fractional_max_pool2d_backward '
        'fractional_max_pool3d_backward reflection_pad1d_backward '
        'reflection_pad3d_backward grid_sampler_2d_backward '
        'grid_sampler_3d_backward upsample_linear1d_backward '
        '_upsample_bilinear2d_aa_backward _upsample_bicubic2d_aa_backward',
        'CUDA', 'rrr'),
    *_rows('scatter_mul scatter_min scatter_max spline_weighting', 'CUDA',
           'uuu', 'of the extensions'),
    *_rows('scatter_add', 'MPS', 'uro', *_FLOATS),
    *_rows('scatter_reduce', 'MPS', '-ro', 'sum, mean or prod',
           _reduces('sum', 'mean', 'prod')),
    *_rows('index_reduce', 'MPS', '-ro', *_FLOATS),
    *_rows('index_add', 'MPS', 'urr', *_FLOATS),
    *_rows('index_put _index_put_impl', 'MPS', 'urr', *_PUTS),
    *_rows('embedding_dense_backward', 'MPS', 'uur'),
    *_rows(
        '_embedding_bag_backward _embedding_bag_per_sample_weights_backward',
        'MPS', '-ur'),
    *_rows(
        'max_pool3d_with_indices_backward avg_pool3d_backward '
        'grid_sampler_2d_backward grid_sampler_3d_backward '
        'upsample_bicubic2d_backward upsample_trilinear3d_backward', 'MPS',
        '--o'),
    *_rows('kthvalue', 'MPS', '-rr'),
]


def nearest_release(version: str = torch.__version__) -> str:
    minor = int(version.split('.')[1])
    return min(RELEASES, key=lambda known: abs(int(known[2:]) - minor))


@functools.cache
def rows_for(name: str, release: str | None = None) -> list[Row]:
    release = release or nearest_release()
    return [
        row for row in TABLE
        if name in row.names.split() and release in row.versions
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
