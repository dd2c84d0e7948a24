r"""Reads a sparse matrix as the edges that it stands for."""
from typing import Optional

from torch import Tensor

from torch_geometric.utils import is_torch_sparse_tensor, to_edge_index


def unpack(adj: Tensor,
           attr: Optional[Tensor]) -> tuple[Tensor, Optional[Tensor]]:
    r"""Returns a :obj:`torch.sparse` matrix as an :obj:`edge_index`, with its
    values unless :obj:`attr` is given. Anything else is left as it is.
    """
    if not is_torch_sparse_tensor(adj):
        return adj, attr
    index, values = to_edge_index(adj)
    return index.flip(0), values if attr is None else attr
