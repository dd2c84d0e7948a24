r"""Runs a function of padded sets at a cost that follows their real sizes.

Sets of about one size share a bucket, and are padded only to its largest.
"""
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from torch_geometric._compile import is_compiling
from torch_geometric._ordered.cache import PLANS
from torch_geometric._ordered.dispatch import runs_eagerly
from torch_geometric._ordered.kernels import MoveRows
from torch_geometric._ordered.plan import Buckets, Injection
from torch_geometric._ordered.views import standalone
from torch_geometric.experimental import is_experimental_mode_enabled
from torch_geometric.utils._positions import sorted_position
from torch_geometric.utils._to_dense_batch import to_dense_batch

# Takes `[sets, width, channels]` padded with zeros, and the mask of the real
# elements, which is `None` if nothing is padded.
PaddedFunction = Callable[[Tensor, Tensor | None], Tensor]

# The padding that costs about as much as one more call of the function.
_SPARE_ON_CPU = 2**15
_SPARE_ON_GPU = 2**19


def can_bucket(x: Tensor, index: Tensor | None, dim: int = 0) -> bool:
    r"""Whether the sizes may be read, and the input is a set of rows."""
    return (index is not None and not is_compiling() and runs_eagerly(x)
            and runs_eagerly(index) and x.dim() == 2 and dim in (0, -2)
            and index.shape == x.shape[:1] and x.numel() > 0
            and index.dtype in (torch.int32, torch.int64)
            and not is_experimental_mode_enabled('disable_dynamic_shapes'))


def reduce_sets(function: PaddedFunction, x: Tensor, index: Tensor,
                size: int | None, max_elements: int | None,
                with_empty: bool = False) -> tuple[Tensor, Tensor]:
    r"""Returns the function's row for each set, and a mask of shape
    :obj:`[size, 1]` of the sets that have elements. An empty set gets zeros,
    or :obj:`with_empty` the function's row for padding alone.
    """
    buckets = _find_buckets(x, index, size, max_elements)
    out = torch.cat([function(*part) for part in _padded(x, buckets)])
    has_elements = buckets.unsort.source < out.size(0)
    out = _move(out, buckets.unsort)
    if with_empty:
        empty = function(x.new_zeros(1, 1, x.size(1)),
                         has_elements.new_zeros(1, 1))
        out = out.where(has_elements.view(-1, *[1] * (out.dim() - 1)), empty)
    return out, has_elements.view(-1, 1)


def map_graphs(function: PaddedFunction, x: Tensor, batch: Tensor | None,
               attention: Any = ()) -> Tensor:
    r"""Returns the function's row for each node, in the order of :obj:`x`.

    :obj:`attention` holds the modules that it calls. Linear attention with
    the results of PyG 2.8.1 needs the padding of the whole batch.
    """
    if batch is None:
        return function(x.unsqueeze(0), None).squeeze(0)

    modes = [getattr(module, '_result_mode', None) for module in attention]
    if 'stock' in modes or not can_bucket(x, batch):
        dense, mask = to_dense_batch(x, batch)
        return function(dense, mask)[mask][sorted_position(batch)]

    buckets = _find_buckets(x, batch, None, None)
    if len(buckets.shapes) > 1 and 'unchosen' in modes:
        from torch_geometric.nn.attention._padding import NO_LEAK
        if NO_LEAK.is_unreported('unchosen'):
            NO_LEAK.report()

    outs = [function(*part).flatten(0, 1) for part in _padded(x, buckets)]
    return _move(torch.cat(outs),
                 Injection(buckets.pad.target, buckets.pad.source))


def _find_buckets(x: Tensor, index: Tensor, size: int | None,
                  max_elements: int | None) -> Buckets:
    index = index.as_tensor() if hasattr(index, 'as_tensor') else index
    size = int(index.max()) + 1 if size is None else int(size)
    plan = PLANS.get(index, size)
    count = plan.count
    if max_elements is not None:
        count = count.clamp(max=max(int(max_elements), 1))

    spare = (_SPARE_ON_CPU if x.is_cpu else _SPARE_ON_GPU) // x.size(1)
    return plan.pad([(((count >= low) & (count <= high)).nonzero().view(-1),
                      high) for low, high in _size_ranges(count, spare)])


def _size_ranges(count: Tensor, spare: int) -> Iterator[tuple[int, int]]:
    r"""Yields the smallest and largest size of each bucket."""
    sizes, repeats = count[count > 0].unique(return_counts=True)
    low = high = real = padding = 0
    for size, sets in zip(sizes.tolist()[::-1],
                          repeats.tolist()[::-1], strict=True):
        real, padding = real + sets * size, padding + sets * (high - size)
        if high == 0 or padding > max(spare, real // 8):
            if high > 0:
                yield low, high
            high, real, padding = size, sets * size, 0
        low = size
    yield low, high


def _padded(x: Tensor,
            buckets: Buckets) -> Iterator[tuple[Tensor, Tensor | None]]:
    sizes = [sets * width for sets, width in buckets.shapes]
    masks = (buckets.pad.source < x.size(0)).split(sizes)
    for rows, mask, shape in zip(
            _move(x, buckets.pad).split(sizes), masks, buckets.shapes,
            strict=True):
        yield rows.view(*shape, -1), None if mask.all() else mask.view(shape)


def _move(rows: Tensor, move: Injection) -> Tensor:
    out = MoveRows.apply(rows.flatten(1), move, 0.0)
    return standalone(out.view(-1, *rows.shape[1:]))
