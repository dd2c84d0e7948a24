r"""The one stable sort by group, for an index or batch vector in any order."""
import torch
from torch import Tensor

from torch_geometric._lookup import gather
from torch_geometric._torch import is_eager


def is_known_sorted(index: Tensor) -> bool:
    r"""Looks only where that needs no wait for a device, and no graph that is
    being recorded would depend on the answer.
    """
    if not torch.jit.is_scripting():
        if is_eager(index) and index.is_cpu:
            return bool((index[:-1] <= index[1:]).all())
    return False


def group_order(index: Tensor) -> Tensor:
    r"""Returns the elements by group, in their own order within each."""
    # Distinct keys stand in for a stable sort, which ONNX cannot export.
    position = torch.arange(index.size(0), device=index.device)
    return (index.long() * index.size(0) + position).argsort()


def sorted_position(index: Tensor) -> Tensor:
    r"""Returns the place of each element in :func:`group_order`."""
    position = torch.arange(index.size(0), device=index.device)
    if is_known_sorted(index):
        return position
    return position.scatter(0, group_order(index), position)


def sort_by_group(x: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
    if x.size(0) != index.numel():
        raise ValueError(f"Expected one entry of 'index' for each of the "
                         f"{x.size(0)} elements (got {index.numel()})")
    if is_known_sorted(index):
        return x, index
    order = group_order(index)
    # Only the CPU's own backward of this is free of atomic sums.
    x = x.index_select(0, order) if x.is_cpu else gather(x, 0, order)
    return x, index.index_select(0, order)
