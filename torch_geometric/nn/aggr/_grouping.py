import torch
from torch import Tensor

from torch_geometric import is_compiling


def sort_by_group(x: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
    r"""Sorts the rows of :obj:`x` by :obj:`index`, keeping their order within
    each group.
    """
    if x.size(0) != index.numel():
        raise ValueError(f"Expected one entry of 'index' for each of the "
                         f"{x.size(0)} elements (got {index.numel()})")

    # A recorded graph has to sort whatever index it is given later.
    if not torch.jit.is_tracing() and not is_compiling():
        if bool((index[1:] >= index[:-1]).all()):
            return x, index

    # Distinct keys stand in for a stable sort, which ONNX cannot export.
    position = torch.arange(index.size(0), device=index.device)
    order = (index.long() * index.size(0) + position).argsort()
    return x.index_select(0, order), index.index_select(0, order)
