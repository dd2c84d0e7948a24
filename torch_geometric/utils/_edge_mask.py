import torch
from torch import Tensor

from torch_geometric._compile import is_compiling
from torch_geometric._ordered.dispatch import runs_eagerly


def keep_edges(edge_index: Tensor, mask: Tensor) -> Tensor:
    r"""Returns :obj:`edge_index[:, mask]`, several times faster on the CPU."""
    if not torch.jit.is_scripting():
        if (not is_compiling() and runs_eagerly(edge_index)
                and edge_index.is_cpu and not edge_index.is_floating_point()):
            keep = mask.numpy()
            if keep.all():
                return edge_index.clone(memory_format=torch.contiguous_format)
            return torch.from_numpy(edge_index.numpy().compress(keep, axis=1))
    return edge_index[:, mask]
