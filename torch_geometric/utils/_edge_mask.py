import torch
from torch import Tensor

from torch_geometric._compile import is_compiling
from torch_geometric._ordered.dispatch import runs_eagerly
from torch_geometric._ordered.views import as_array


def keep_edges(edge_index: Tensor, mask: Tensor) -> Tensor:
    r"""Returns :obj:`edge_index[:, mask]`, several times faster on the CPU."""
    if not torch.jit.is_scripting():
        if (not is_compiling() and runs_eagerly(edge_index)
                and edge_index.is_cpu and edge_index.dim() == 2
                and edge_index.dtype in (torch.int32, torch.int64)):
            keep = as_array(mask)
            if keep.all():
                return edge_index.clone(memory_format=torch.contiguous_format)
            kept = as_array(edge_index).compress(keep, axis=1)
            return torch.from_numpy(kept).clone()  # So that it can be resized.
    return edge_index[:, mask]
