r"""What PyTorch's own kernels can do on each device."""
import torch
from torch import Tensor

import torch_geometric.typing

# Below this many rows, a GPU's time goes into starting the kernels.
MANY_ROWS = 2**15


def has_embedding_bag(rows: Tensor) -> bool:
    if rows.is_complex():
        return False
    return rows.device.type != 'mps' or torch_geometric.typing.WITH_PT210


def has_sampled_products(x: Tensor) -> bool:
    r"""Whether it has :func:`torch.sparse.sampled_addmm`, and with that also
    :func:`torch.segment_reduce`.
    """
    return x.is_cpu or (x.is_cuda and torch.version.hip is None)


def sorts_without_host(index: Tensor) -> bool:
    r"""Whether it can check an index and reduce by it, with no wait."""
    return index.is_cuda and torch.version.hip is None


def has_ordered_flat_scatter(x: Tensor) -> bool:
    # CUDA orders it by a sort at each call, and MPS raises.
    return x.is_cpu


def keeps_gpu_busy(tensor: Tensor, num_rows: int) -> bool:
    return tensor.is_cuda and num_rows >= MANY_ROWS


def edges_per_block(x: Tensor) -> int:
    r"""How many edges to work on at once, given the rows of their nodes."""
    elements = 2**18 if x.is_cpu else 2**24
    return max(elements // x[0].numel(), 2)
