r"""Runs a function of padded sets at a cost that follows their real sizes.

Sets of about one size share a bucket, and are padded only to its largest.
"""
from collections.abc import Callable, Iterable

import torch
from torch import Tensor

from torch_geometric._ops import SizeBuckets
from torch_geometric._torch import is_eager
from torch_geometric.experimental import is_experimental_mode_enabled
from torch_geometric.nn.attention._padding import NO_LEAK
from torch_geometric.utils._grouping import sorted_position
from torch_geometric.utils._to_dense_batch import to_dense_batch

# Takes `[sets, width, channels]` padded with zeros, and the mask of the real
# elements, which is `None` if nothing is padded.
PaddedFunction = Callable[[Tensor, Tensor | None], Tensor]
Modules = Iterable[torch.nn.Module]


def can_bucket(x: Tensor, index: Tensor | None, dim: int = 0) -> bool:
    r"""Whether the sizes may be read, and the input is a set of rows."""
    return (index is not None and is_eager(x, index) and x.dim() == 2
            and dim in (0, -2) and index.shape == x.shape[:1] and x.numel() > 0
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
    out, has_elements = buckets.by_set([function(*part) for part in buckets])
    if with_empty:
        empty = function(x.new_zeros(1, 1, x.size(1)),
                         has_elements.new_zeros(1, 1))
        out = out.where(has_elements.view(-1, *[1] * (out.dim() - 1)), empty)
    return out, has_elements.view(-1, 1)


def map_graphs(function: PaddedFunction, x: Tensor, batch: Tensor | None,
               attention: Modules = ()) -> Tensor:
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
    if (len(buckets) > 1 and 'unchosen' in modes
            and NO_LEAK.is_unreported('unchosen')):
        NO_LEAK.report()

    return buckets.by_element([function(*part) for part in buckets])


def _find_buckets(x: Tensor, index: Tensor, size: int | None,
                  max_elements: int | None) -> SizeBuckets:
    index = index.as_tensor() if hasattr(index, 'as_tensor') else index
    return SizeBuckets(x, index, size, max_elements)
