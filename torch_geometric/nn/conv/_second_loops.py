r"""A matrix cannot hold the second loop that :class:`SimpleConv` adds."""
import torch
from torch import Tensor

from torch_geometric import corrections
from torch_geometric.typing import Adj, OptTensor
from torch_geometric.utils import is_torch_sparse_tensor, to_edge_index

_BOTH_COUNT = corrections._Change(
    "'SimpleConv' counts both the loops of a sparse matrix and those that it "
    "adds")


def unpack_if_looped(adj_t: Adj, weight: OptTensor, is_sum: bool,
                     mode: str) -> tuple[Adj, OptTensor]:
    r"""Returns a matrix that has loops as an edge list, with its values."""
    if mode == 'stock':
        return adj_t, weight
    # The merged loop of `torch.sparse` gives the same sum.
    if isinstance(adj_t, Tensor) and (is_sum
                                      or not is_torch_sparse_tensor(adj_t)):
        return adj_t, weight
    index, values = to_edge_index(adj_t)
    if not (index[0] == index[1]).any():
        return adj_t, weight
    if not torch.jit.is_scripting():
        if _BOTH_COUNT.is_unreported(mode):
            _BOTH_COUNT.report()
    return index.flip(0), values
